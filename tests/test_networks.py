import numpy as np
import pytest
import torch
from scipy import special
from torch import nn

from birdseg.data.targets import IGNORE
from birdseg.hardware import fast_dtype
from birdseg.models.architectures import build_network, weights_of
from birdseg.models.context import with_context
from birdseg.models.layers import Logits, pool, spread_out, unpool
from birdseg.models.network import NetworkSegmenter
from birdseg.models.species_heads import SpeciesHeads
from birdseg.spectrogram import FrontEnd
from birdseg.training.loss import LossSettings, segmentation_loss
from birdseg.training.optimizers import orthogonalised

FAST = FrontEnd("fast", 24000, 512, 192, 2048, 128)
SETTINGS = {
    "segnet": {"identity_start": False},
    "segnet_fast": {"widths": [16, 32, 64, 96, 160], "dropout": 0.1},
}


def built(name, species, bins=64):
    torch.manual_seed(0)
    settings = {"species": species, "others": False, "bins": bins, **SETTINGS[name]}
    network = build_network(name, settings)
    with torch.no_grad():
        network(torch.randn(2, bins, 64))  # gives batch norm something to fold
    return name, settings, network.eval()


def test_segnet_has_the_published_size():
    network = built("segnet", 0)[2]
    # 29,443,010, less the biases that batch norm would cancel.
    assert sum(parameter.numel() for parameter in network.parameters()) == 29_443_010 - 7_936
    assert sum(isinstance(module, nn.Conv2d) for module in network.modules()) == 26


def test_unpool_equals_torchs_own_even_on_ties():
    image = torch.randint(3, (2, 5, 8, 12)).float().contiguous(memory_format=torch.channels_last)
    values, indices = pool(image)
    expected = nn.functional.max_unpool2d(values, indices, 2)
    assert torch.equal(unpool(values, indices), expected)
    assert torch.equal(unpool(values, indices, onto=image), expected + image)


@pytest.mark.parametrize("name", SETTINGS)
@pytest.mark.parametrize("species", [0, 3])
def test_the_folded_network_takes_any_length_and_gives_the_same_answer(name, species):
    name, settings, network = built(name, species)
    segmenter = NetworkSegmenter(name, settings, weights_of(network), FAST, "fp32")
    for frames in 1, 33, 70:
        features = torch.randn(1, 64, frames)
        expected = network(features).bird[0].sigmoid().detach().numpy()
        maps = segmenter.segment(features[0].numpy(), np.quantile(expected, 0.9).item())
        assert maps.foreground.shape == (64, frames)
        assert np.median(np.abs(maps.foreground - expected)) < 1e-5
        if species:
            probabilities = maps.species.probabilities[maps.species.patch[maps.mask]]
            np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)


def losses(logits, bird, species, classes, plain, tags=()):
    tags = torch.tensor(tags, dtype=torch.float32).reshape(-1, classes)
    return segmentation_loss(logits, bird, species, tags, LossSettings(plain))


@pytest.mark.parametrize("plain", [True, False])
def test_none_of_these_species_never_teaches_not_a_bird(plain):
    logits = Logits(
        *(torch.randn(shape, requires_grad=True) for shape in ((1, 2, 2), (1, 3, 2, 2)))
    )
    losses(logits, torch.full((1, 2, 2), IGNORE), torch.full((1, 2, 2), 2), 2, plain)[
        "loss"
    ].backward()
    assert not logits.bird.grad.any()
    assert (logits.species.grad[0, 2] < 0).all() and (logits.species.grad[0, :2] > 0).all()


def test_the_multiple_instance_loss_on_a_worked_example():
    # Two sounds of a recording tagged with species 0 and 1. The last output is "none of these".
    p = torch.tensor([[0.7, 0.1, 0.1, 0.1], [0.2, 0.4, 0.2, 0.2]])
    logits = Logits(torch.zeros(1, 1, 2), p.log().T.reshape(1, 4, 1, 2))
    targets = torch.full((1, 1, 2), IGNORE), torch.full((1, 1, 2), 4)
    terms = losses(logits, *targets, 3, False, [[2, 2, 0]])
    assert terms["species_loss"] == pytest.approx(-np.log([0.81, 0.62]).mean(), rel=1e-4)
    assert terms["tag_loss"] == pytest.approx(-np.log([0.53 / 0.9, 0.17 / 0.5]).mean(), rel=1e-4)
    assert losses(logits, *targets, 3, False, [[1, 1, 0]])["tag_loss"] == 0


def test_plain_loss_and_rule_are_the_papers_cross_entropy_and_argmax():
    name, settings, network = built("segnet", 3)
    network.classifier.bias.data = torch.tensor([0.003, 0, 0, 0])
    features, labels = torch.randn(2, 64, 40), torch.randint(6, (2, 64, 40))
    # Label 4 is a bird of unknown species and 5 is ignored: the paper ignores both.
    bird = torch.tensor([0, 1, 1, 1, 1, IGNORE])[labels]
    species = torch.tensor([IGNORE, 0, 1, 2, IGNORE, IGNORE])[labels]
    logits = network.class_logits(features)
    expected = nn.functional.cross_entropy(logits, labels.clamp(max=4), ignore_index=4)
    loss = losses(network(features), bird, species, 3, plain=True)["loss"]
    assert loss.item() == pytest.approx(expected.item(), rel=1e-5)

    segmenter = NetworkSegmenter(name, settings, weights_of(network), FAST, "fp32")
    mask = segmenter.segment(features[0].numpy(), None).mask
    assert 0.01 < mask.mean() < 0.99
    assert (mask == (logits[0].argmax(0) > 0).numpy()).mean() > 0.99


@pytest.mark.parametrize("plain", [True, False])
def test_ignored_pixels_give_no_loss_and_no_gradient(plain):
    logits = Logits(torch.randn(1, 16, 16, requires_grad=True), torch.randn(1, 3, 2, 2))
    nothing = torch.full((1, 16, 16), IGNORE)
    loss = losses(logits, nothing, nothing, 3, plain)["loss"]
    loss.backward()
    assert loss.item() == 0 and not logits.bird.grad.any()


def test_a_pixel_teaches_the_species_of_its_own_cell():
    logits = Logits(torch.zeros(1, 16, 20), torch.randn(1, 3, 2, 3))
    species = torch.full((1, 16, 20), IGNORE)
    species[0, 9, 17] = 2
    loss = losses(logits, (species > 0).long(), species, 3, plain=False)["species_loss"]
    assert loss.item() == pytest.approx(-logits.species[0, :, 1, 2].log_softmax(0)[2].item())


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("most", [0.04, 0.06, 1])  # with no bird cell, a few and many
def test_context_is_a_mean_over_bird_cells_weighted_by_likeness_and_nearness(most):
    random = np.random.default_rng(0)
    bird, species = most * random.random((6, 40)) ** 4, random.normal(0, 3, (4, 6, 40))
    found = with_context(species.reshape(4, -1).T.__getitem__, np.arange(240), bird, 0.8)
    found = special.softmax(found, axis=1).reshape(6, 40, 4)
    centred, (rows, columns) = species - species.mean(axis=0), np.indices(bird.shape)
    units = centred / np.linalg.norm(centred, axis=0)
    for row, column in np.ndindex(bird.shape):
        distance = ((rows - row) / 4) ** 2 + ((columns - column) / 24) ** 2
        likeness = np.tensordot(units[:, row, column], units, 1)
        weights = bird * (bird > 0.05) * np.exp(3 * likeness - distance / 2)
        context, own = np.tensordot(centred, weights / weights.sum()), centred[:, row, column]
        expected = special.softmax(0.2 * own + 0.8 * context if bird[row, column] > 0.05 else own)
        np.testing.assert_allclose(found[row, column], expected, atol=1e-4)


def test_in_prediction_the_decoys_probability_goes_to_none_of_these():
    settings = {"species": 3, "bins": 64, "others": True, "decoy_kinds": 2}
    network = build_network("segnet_fast", settings | {"widths": [4] * 5, "dropout": 0}).eval()
    features, cells = torch.randn(1, 64, 64), np.array([0, 1, 7, 20, 27, 39, 56, 63])
    scales = [scale[0].permute(1, 2, 0).detach().numpy() for scale in network.trunk(features)[1]]
    found = torch.tensor(SpeciesHeads(weights_of(network), 4).logits(scales, cells)).softmax(1)
    taught = network(features).species[0].flatten(1).T[cells].softmax(1)
    torch.testing.assert_close(found, torch.column_stack([taught[:, :3], taught[:, 3:].sum(1)]))


@pytest.mark.parametrize("shape", [(16, 90), (40, 12)])
def test_orthogonalising_approximates_the_polar_factor(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    assert torch.linalg.matrix_norm(orthogonalised(matrix) - left @ right, 2) < 0.35


@pytest.mark.parametrize("native", [True, False])
def test_bf16_is_used_only_where_the_processor_has_it(monkeypatch, native):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native})
    assert (fast_dtype(torch.device("cpu")) == torch.bfloat16) == native


def test_spreading_out_is_pixel_shuffle():
    image = torch.randn(2, 4, 3, 5)
    assert torch.equal(spread_out(image), nn.functional.pixel_shuffle(image, 2)[:, 0])
