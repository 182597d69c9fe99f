import pytest


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def resnet(tmp_path_factory):
    """timm's ResNet-18, exported, and a photograph of a cat."""
    from skimage import data, io

    import incompat

    folder = tmp_path_factory.mktemp("resnet")
    incompat.export("timm/resnet18.a1_in1k", folder / "resnet18.pt")
    io.imsave(folder / "cat.png", data.chelsea())
    return folder / "resnet18.pt", folder / "cat.png"
