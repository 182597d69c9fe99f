#!/usr/bin/env bash
# Explains DETR's likeliest detection in a photograph, and reports on it: detection.sh PHOTO [SIZE [MASKS]]
set -euo pipefail
masks=${3:-256}
python -m incompat export facebook/detr-resnet-50 detr.pt --size "${2:-256x384}"
incompat explain --model detr.pt --input "$1" --features grid:4x6 --method "hsic:samples=$masks" --out detection.npy
incompat report --model detr.pt --input "$1" --features grid:4x6 --samples "$((masks / 2))" \
  --metrics deletion_infidelity,insertion_infidelity:p=0.5,sparsity --methods occlusion,random --out detection-report
