import numpy as np
import pytest
import torch

from likewise_core.deep import ResNet, ResNetMetric, Schedule, fit_resnet
from likewise_core.deep.descent import Lessons, batch_loss, epoch_batches
from likewise_core.deep.jitter import jittered
from likewise_core.deep.loss import triplet_loss
from likewise_core.metric import dump_metric, load_metric
from likewise_core.teams import Alone


def coloured_squares(count=24):
    """Noisy red or blue images, with answers that follow the colour."""
    rng = np.random.default_rng(0)
    colour = np.arange(count) % 2
    pixels = rng.integers(0, 160, (count, 8, 8, 3)).astype(np.uint8)
    pixels[np.arange(count), :, :, 2 * colour] += 40
    triplets = rng.integers(count, size=(400, 3))
    anchor, near, far = colour[triplets.T]
    return pixels, triplets[(anchor == near) & (anchor != far)]


def agreement(metric, pixels, triplets):
    anchor, near, far = metric.transform({"pixels": pixels})[triplets.T]
    return np.mean(np.linalg.norm(anchor - near, axis=1) < np.linalg.norm(anchor - far, axis=1))


@pytest.fixture(scope="module")
def fitted():
    pixels, triplets = coloured_squares()
    return fit_resnet(pixels, triplets[:64], schedule=Schedule(epochs=10))


def test_the_loss_has_the_values_of_equation_one():
    anchor = torch.zeros(3, 2)
    near = torch.tensor([[3.0, 4.0], [0.1, 0.0], [0.3, 0.0]])
    far = torch.tensor([[1.0, 0.0], [1.0, 0.0], [0.0, 0.4]])
    # 25 - 1 + 0.2; 0.01 - 1 + 0.2 is negative; 0.09 - 0.16 + 0.2.
    assert triplet_loss(anchor, near, far).tolist() == pytest.approx([24.2, 0, 0.13])


@pytest.mark.parametrize(("depth", "millions"), [(20, 0.27), (110, 1.73)])
def test_the_networks_have_their_published_depth_and_size(depth, millions):
    network = ResNet(depth)
    layers = [m for m in network.modules() if isinstance(m, torch.nn.Conv2d | torch.nn.Linear)]
    assert len(layers) == depth
    assert round(sum(p.numel() for p in network.parameters()) / 1e6, 2) == millions
    assert network(torch.zeros(2, 15, 15, 3, dtype=torch.uint8)).shape == (2, 8)


def test_a_batch_costs_what_three_separate_passes_would():
    pixels, triplets = coloured_squares()
    network, weights = ResNet(8).eval(), np.linspace(0, 2, 10)
    slow, ties = [], np.arange(10) % 3 == 0
    with torch.no_grad():
        for triplet, weight, tie in zip(triplets[:10], weights, ties, strict=True):
            x, near, far = (network(torch.tensor(pixels[[i]]))[0].numpy() for i in triplet)
            gap = ((x - near) ** 2).sum() - ((x - far) ** 2).sum()
            orders = [gap, -gap] if tie else [gap]
            slow.append(weight * np.mean([max(each + 0.2, 0) for each in orders]))
        fast = batch_loss(network, pixels, Lessons.of(triplets[:10], weights, ties), Alone()).item()
    assert fast == pytest.approx(np.mean(slow), rel=1e-4)


def test_jitter_moves_mirrors_or_hides_a_mark_and_keeps_its_colour():
    pixels = np.zeros((300, 28, 28, 3), np.uint8)
    pixels[:, 10, 5] = (200, 30, 7)
    moved = jittered(pixels, np.random.default_rng(0))
    hidden = (moved == 128).all(axis=3)
    images, rows, columns = np.nonzero(moved.any(axis=3) & ~hidden)
    assert 250 < len(set(images)) == len(images) < 300
    assert (set(rows), set(columns)) == ({*range(8, 13)}, {*range(3, 8), *range(20, 25)})
    areas = hidden.sum(axis=(1, 2))
    assert areas.max() == 11 * 11
    assert np.mean(areas > 0) == pytest.approx(0.5, abs=0.1)
    assert (moved[images, rows, columns] == (200, 30, 7)).all()


def test_vectors_have_length_one_unless_the_stored_network_says_nothing_of_it(fitted):
    features, (arrays, metadata) = {"pixels": coloured_squares()[0]}, fitted.state()
    released = ResNetMetric.from_state((arrays, {n: metadata[n] for n in ("method", "image_size")}))
    lengths = np.linalg.norm(free := released.transform(features), axis=1, keepdims=True)
    assert np.abs(lengths - 1).max() > 0.05
    vectors = fitted.transform(features)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    mirrored = released.transform({"pixels": features["pixels"][:, :, ::-1].copy()})
    both = free / lengths + mirrored / np.linalg.norm(mirrored, axis=1, keepdims=True)
    np.testing.assert_allclose(vectors, both / np.linalg.norm(both, axis=1)[:, None], atol=1e-4)


def test_an_epoch_sees_every_answer_once_in_an_order_that_any_worker_can_draw():
    first, again, second = (
        np.concatenate(list(epoch_batches(70, Schedule(), e))) for e in (0, 0, 1)
    )
    assert sorted(first) == list(range(70))
    assert first.tolist() == again.tolist() != second.tolist()


def test_it_learns_what_the_answers_follow(fitted):
    pixels, triplets = coloured_squares()
    assert agreement(fitted, pixels, triplets[64:]) > 0.95


def test_answers_of_no_weight_teach_nothing():
    pixels, triplets = coloured_squares()
    both = np.vstack([triplets[:32], triplets[:64, [0, 2, 1]]])
    weights = np.repeat([1.0, 0.0], [32, 64])
    steps = []
    metric = fit_resnet(pixels, both, weights, depth=8, progress=lambda *step: steps.append(step))
    assert agreement(metric, pixels, triplets[64:]) > 0.9
    assert steps == [(done, 90) for done in range(1, 91)]


def test_a_stored_metric_gives_each_row_the_same_vector_alone(fitted):
    pixels, _ = coloured_squares()
    together, restored = fitted.transform({"pixels": pixels}), load_metric(dump_metric(fitted))
    assert (restored.inputs, restored.image_size, restored.dimension) == (("pixels",), 8, 8)
    assert together.dtype == np.float32
    np.testing.assert_allclose(
        restored.transform({"pixels": pixels[5:6]}), together[5:6], atol=1e-4
    )
    assert restored.transform({"pixels": pixels[:0]}).shape == (0, 8)


def test_bad_input_is_named(fitted):
    with pytest.raises(ValueError, match="8 pixels a side"):
        fitted.transform({"pixels": np.zeros((1, 9, 9, 3), np.uint8)})
    with pytest.raises(ValueError, match="there are none"):
        fit_resnet(np.zeros((3, 8, 8, 3), np.uint8), np.empty((0, 3), int))
    with pytest.raises(ValueError, match="6n"):
        ResNet(21)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_a_network_trained_on_the_gpu_gives_the_same_vectors_on_the_cpu(fitted):
    pixels, _ = coloured_squares()
    assert next(fitted.network.parameters()).is_cuda
    on_cpu = load_metric(dump_metric(fitted)).network.eval()(torch.tensor(pixels)).detach().numpy()
    np.testing.assert_allclose(fitted.transform({"pixels": pixels}), on_cpu, atol=0.02)
