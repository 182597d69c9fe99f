# The development environment. tools/dev creates it in .env/, and again whenever this file changes.
name: incompat
channels:
  - conda-forge
dependencies:
  # Build
  - cxx-compiler
  - sysroot_linux-64=2.28  # the oldest glibc that the wheel runs on
  - cmake
  - ninja
  - ccache
  # Libraries. A source build with pip fetches these too, so each is held to the releases that have been tried.
  - eigen=5
  - libboost-headers=1.91  # its normal distribution and Sobol sequence define our draws
  - fmt=12
  - cli11=2
  - nlohmann_json=3
  - libhwy=1
  - openblas=0.3.*=openmp*
  - libjpeg-turbo=3
  - libpng=1.6
  - libtiff=4
  - libwebp-base=1
  - zlib=1
  - libzip=1
  - libiconv=1
  # The demo needs nothing from here on.
  # Runtimes
  - pkg-config
  - pytorch=2.10=cpu_mkl*
  - libtorch=2.10=cpu_mkl*
  - onnxruntime-cpp
  - openmpi
  # Python
  - python=3.12
  - nanobind=2
  - scikit-build-core
  - auditwheel
  - patchelf
  - python-build
  - numpy
  - pillow
  - torchvision
  - timm
  - transformers
  - pip
  # Tests and linters
  - doctest
  - pytest
  - pytest-xdist
  - scipy
  - scikit-image
  - tifffile
  - scikit-learn
  - pandas
  - matplotlib-base
  - onnx
  - onnxruntime
  - selenium
  - nbclient
  - ipykernel
  - clang=22
  - clangxx=22
  - clang-tools=22
  - compiler-rt=22
  - ruff
  - mypy
