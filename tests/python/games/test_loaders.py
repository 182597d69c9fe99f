"""PyTorch's data sets and loaders as the inputs of a report."""

import weakref

import numpy as np
import pytest
import torch
from torch.utils.data import (
    BatchSampler,
    DataLoader,
    Dataset,
    DistributedSampler,
    RandomSampler,
    Subset,
    TensorDataset,
    default_collate,
)

import incompat
from helpers import small_cnn, small_image

MODEL = small_cnn()
IMAGES = torch.tensor(np.stack([small_image(seed) for seed in range(5)]))
LABELS = torch.tensor([4, 0, 3, 3, 1])
MASKS = IMAGES[:, 0] > 0.6
QUICK = {"methods": "gradient_input", "metrics": "none", "scores": "entropy,relevance_mass", "progress": False}


def found_in(x, **options):
    entries = incompat.report(MODEL, x, returns="logits", **QUICK, **options).data["inputs"]
    return [(entry["target"], entry["methods"][0]["scores"]) for entry in entries]


@pytest.mark.parametrize("kind", ["data set", "loader", "unbatched", "dicts", "generator"])
def test_a_stream_gives_what_its_stack_gives(kind):
    data = TensorDataset(IMAGES, LABELS, MASKS)
    dicts = [{"image": image, "label": label, "mask": mask} for image, label, mask in data]
    stream = {
        "data set": data,
        "loader": DataLoader(data, batch_size=2),
        "unbatched": DataLoader(data, batch_size=None),
        "dicts": DataLoader(dicts, batch_size=3),
        "generator": (data[i] for i in range(5)),
    }[kind]
    found = found_in(stream, regions="mask" if kind == "dicts" else 2)
    assert found == found_in(IMAGES, target=LABELS, regions=MASKS)
    assert [target for target, _ in found] == LABELS.tolist()


def test_no_target_means_the_prediction():
    found = found_in(TensorDataset(IMAGES, LABELS, MASKS), target=None, regions=2)
    assert [target for target, _ in found] == MODEL(IMAGES).argmax(1).tolist()


def test_a_shuffled_loader_is_never_paired_by_position():
    loader = DataLoader(TensorDataset(IMAGES, LABELS, MASKS), shuffle=True)
    with pytest.warns(UserWarning, match="shuffles"):
        found_in(loader, regions=2)
    with pytest.raises(incompat.InvalidInput, match="shuffle=False"):
        found_in(loader, regions=MASKS)


@pytest.mark.parametrize("way", ["shuffle", "batches", "distributed", "a list"])
@pytest.mark.parametrize(
    "given", [{"target": LABELS}, {"attributions": {"mine": IMAGES}}, {"regions": {"input-0": MASKS[0]}}]
)
def test_nothing_is_paired_with_a_sampler_that_may_reorder(way, given):
    data = TensorDataset(IMAGES)
    sampling = {
        "shuffle": {"shuffle": True},
        "batches": {"batch_sampler": BatchSampler(RandomSampler(data), 2, False)},
        "distributed": {"sampler": DistributedSampler(data, 1, 0)},
        "a list": {"sampler": [4, 3, 2, 1, 0]},
    }[way]
    with pytest.raises(incompat.InvalidInput, match="shuffle=False"):
        found_in(DataLoader(data, **sampling), **given)


@pytest.mark.parametrize(
    "collate",
    [None, lambda items: default_collate(items), lambda items: tuple(zip(*items, strict=True)), list],
    ids=["default", "wrapped", "zipped", "as they are"],
)
def test_a_loader_is_read_as_its_data_set_is(collate):
    items = [(IMAGES[i], int(LABELS[i]), [i, 2, 9 + i, 20], {"path": f"{i}.png", "size": (28, 28)}) for i in range(5)]
    assert found_in(DataLoader(items, batch_size=4, collate_fn=collate), regions=2) == found_in(iter(items), regions=2)


def count_good(texts):
    return [[0.0, text.count("good")] for text in texts]


@pytest.mark.parametrize("batch", [1, 2])
def test_a_loader_of_sentences(batch):
    options = {**QUICK, "methods": "occlusion", "scores": "entropy", "tokenizer": str.split, "returns": "logits"}
    sentences = ["a good one", "not so"]
    entries = incompat.report(count_good, DataLoader(sentences, batch), **options).data["inputs"]
    assert [entry["feature_names"] for entry in entries] == [text.split() for text in sentences]
    with pytest.raises(incompat.InvalidInput, match="shuffle=False"):
        incompat.report(count_good, DataLoader(sentences, batch, shuffle=True), target=[0, 1], **options)


def test_classes_that_both_sides_name_go_by_name():
    data = TensorDataset(IMAGES, torch.tensor([0, 1, 2, 1, 0]))
    data.classes = ["ant", "bee", "cat"]
    loader = DataLoader(Subset(data, range(4)), batch_size=3)
    labels = ["Cat", "dog", "bee, honeybee", "elk", "ant"]
    assert [target for target, _ in found_in(loader, labels=labels)] == [4, 2, 0, 2]
    assert [target for target, _ in found_in(loader, labels=[f"LABEL_{i}" for i in range(5)])] == [0, 1, 2, 1]
    with pytest.raises(incompat.InvalidInput, match="the class 'ant'"):
        found_in(loader, labels=[*labels[:4], "emu"])
    with pytest.raises(incompat.InvalidInput, match="numbers its classes otherwise"):
        found_in(loader, labels=labels, target=data.tensors[1][:4])
    assert [target for target, _ in found_in(loader, labels=labels, target=["elk", "ant"] * 2)] == [3, 4, 3, 4]


def test_a_loaders_iterator_is_never_paired_by_position():
    items = iter(DataLoader(TensorDataset(IMAGES), batch_size=None, shuffle=True))
    with pytest.raises(incompat.InvalidInput, match="cannot be paired"):
        found_in(items, attributions={"mine": IMAGES})


class Counted(Dataset):
    """Notes how many of its images are alive whenever it makes another."""

    def __init__(self, broken=None):
        self.made, self.most_alive, self.broken = [], 0, broken

    def __len__(self):
        return 30

    def __getitem__(self, position):
        if position == self.broken:
            raise OSError("a truncated file")
        self.most_alive = max(self.most_alive, sum(one() is not None for one in self.made))
        image = small_image(position)
        self.made.append(weakref.ref(image))
        return image, position % 5, image[0] > 0.5


def test_inputs_are_let_go_and_a_bad_one_fails_alone():
    data = Counted(broken=7)
    with pytest.warns(UserWarning, match="truncated"):
        report = incompat.report(MODEL, data, returns="logits", regions=2, out="out", **QUICK)
    assert (len(report.data["inputs"]), len(report.data["failures"])) == (29, 1)
    assert data.most_alive <= 3
    assert len(found_in(Counted(), regions=2, out="out")) == 30
