"""The training code, for a few steps and on made-up data."""

import numpy as np
import pytest

from tests.support.tools import needs_torch

needs_torch()

import torch

from qcnode.analyses.metadata.classifier import embed
from qcnode.analyses.metadata.preprocess import encoder_input
from qcnode.domain.errors import ModelError
from qcnode.inference.models import Model, Network
from qcnode.simulation.samples import head
from qcnode.training.body import examples, members, network, people
from qcnode.training.encoder import byol, classifier, packaging, recipes, resnet, slices, vit
from qcnode.training.encoder.probe import embeddings_of, fit_probe
from qcnode.training.export import export_network
from qcnode.training.loop import Run, fit
from qcnode.training.losses import gaussian_nll


def test_the_likelihood_learns_mean_and_variance_despite_missing_targets(tmp_path):
    model = torch.nn.ParameterList([torch.zeros(()), torch.zeros(())])

    def step(rng, _):
        targets = torch.from_numpy(rng.normal(3, 0.5, 256))
        targets[::2] = torch.nan
        return {"loss": gaussian_nll(*model, targets)}

    fit(
        "toy",
        model,
        torch.optim.Adam(model.parameters(), 0.1),
        step,
        Run(folder=tmp_path, steps=300),
    )
    assert [model[0].item(), (model[1] / 2).exp().item()] == pytest.approx([3, 0.5], abs=0.05)


def test_an_interrupted_run_ends_where_an_unbroken_one_does(tmp_path, monkeypatch):
    monkeypatch.setattr("qcnode.training.loop._CHECKPOINT_EVERY_S", 0)

    def train(folder, stop_at=1.0):
        model = torch.nn.ParameterList([torch.zeros(())])

        def step(rng, progress):
            if progress > stop_at:
                raise KeyboardInterrupt
            return {"loss": (model[0] - rng.normal() - torch.randn(())) ** 2}

        fit(
            "toy",
            model,
            torch.optim.Adam(model.parameters(), 0.1),
            step,
            Run(folder=folder, steps=20),
        )
        return model[0].item()

    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "broken", stop_at=0.5)
    assert train(tmp_path / "broken") == train(tmp_path / "whole")


def test_another_runs_checkpoint_is_not_taken_up(tmp_path):
    model = torch.nn.ParameterList([torch.zeros(())])
    arguments = ("toy", model, torch.optim.Adam(model.parameters()), lambda *_: {"loss": model[0]})
    fit(*arguments, Run(folder=tmp_path, steps=1), data=[np.zeros(3)])
    with pytest.raises(ModelError, match="other data"):
        fit(*arguments, Run(folder=tmp_path, steps=1), data=[np.ones(3)])


@pytest.fixture
def few_slices(monkeypatch):
    monkeypatch.setattr(vit, "_DEPTH", 5)
    monkeypatch.setattr(byol, "_BATCH", 6)
    monkeypatch.setattr(classifier, "_REAL", 6)
    monkeypatch.setattr(classifier, "_SIMULATED", 1)
    brain = head().volumes[0].slices[0]()
    return [
        slices.Slice(
            image=encoder_input(np.roll(brain, 9 * index, axis=1) if index % 2 else -brain).astype(
                np.float16
            ),
            source="test",
            person=str(index),
            series=str(index),
            labels={
                "anatomy": "brain",
                "contrast": "T1" if index % 2 else "T2",
                "plane": "sagittal",
                "fat": "bright",
            },
        )
        for index in range(8)
    ]


def test_byol_moves_the_online_network_and_the_target_follows(few_slices, tmp_path):
    encoder = vit.Encoder()
    before = encoder.blocks[-1].fc1.weight.clone()
    trained = vit.load_encoder(byol.pretrain(encoder, few_slices, Run(folder=tmp_path, steps=3)))
    target = torch.load(tmp_path / "byol.checkpoint")["model"]["target.encoder.blocks.4.fc1.weight"]
    assert 0 < (target - before).norm() < (trained.blocks[-1].fc1.weight - before).norm() / 5


def test_collapse_is_noticed(few_slices, tmp_path):
    encoder = vit.Encoder()
    torch.nn.init.zeros_(encoder.norm.weight)
    with pytest.raises(ModelError, match="collapsed"):
        byol.pretrain(encoder, few_slices, Run(folder=tmp_path, steps=3))


def test_a_trained_classifier_runs_as_the_node_runs_it(few_slices, tmp_path):
    trained = classifier.fine_tune(
        vit.Encoder(), few_slices, few_slices, Run(folder=tmp_path, steps=4)
    )
    packaging.package(trained, few_slices, few_slices, few_slices, tmp_path / "model")
    model, batch = Model(tmp_path / "model"), slices.as_batch(few_slices[:3])
    embeddings = embed(model, batch[:, 0].numpy())
    assert embeddings == pytest.approx(trained.encoder(batch).detach().numpy(), abs=0.01)
    figures = recipes.evaluate_classifier(model, {"test": few_slices}, tmp_path / "plots")
    assert figures["test"]["anatomy"]["by_class"] == {"brain": "100.0% of 8"}
    assert {one.name for one in (tmp_path / "plots").iterdir()} == {
        "confusion.png",
        "reliability.png",
    }


def test_a_probe_separates_what_an_encoder_tells_apart(few_slices):
    embeddings = embeddings_of(resnet.ResNet(), few_slices)
    predicted = fit_probe(embeddings[:6], few_slices[:6], "contrast")(embeddings[6:]).argmax(dim=1)
    assert [slices.CLASSES["contrast"][index] for index in predicted] == ["T2", "T1"]


def test_a_member_learns_and_runs_as_the_node_runs_it(tmp_path):
    slabs = examples._examples(people.drawn_study(np.random.default_rng(0), range_mm=(700, 900)))
    images, shares, _ = examples.varied_batch(slabs[:4])
    deployed = network.Deployed(members.train_member(0, slabs, Run(folder=tmp_path, steps=40)))
    export_network(deployed, images.shape[1:], tmp_path / "member.onnx")
    served = Network(tmp_path / "member.onnx")(images.numpy())[0]
    assert np.abs(served - deployed(images)[0].detach().numpy()).max() < 0.02
    body = shares[:, 0].numpy() < 0.1
    assert (served.argmax(axis=1) == shares.argmax(dim=1).numpy())[body].mean() > 0.4


def test_no_torso_is_on_two_sides_of_a_split(real_data):
    torsos = [
        name for split in people.read_people(real_data / "body").values() for name in split.torsos
    ]
    assert len(torsos) == len(set(torsos)) == 27
