"""The blend's network, fitted by AdamW to what the logistic core leaves unexplained."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..blend import Network
from ..model import Model
from ..odds import sigmoid
from .examples import DISGUISED, Examples

UNITS, BATCH = 64, 512
# With fewer attempts the core alone does as well.
FEWEST_ATTEMPTS = 5000
PASSES, FEWEST_STEPS, MOST_STEPS, WARM_UP = 12, 1000, 5000, 50
# For the fewest steps; a longer run takes smaller ones.
LEARNING_RATE = 0.02
# The weight decay at 100,000 attempts; it falls in proportion as they grow.
DECAY = 0.33
GRADIENT_MEMORY, SQUARE_MEMORY = 0.9, 0.99
OWN_ROW_ATTEMPTS, MOST_OWN_ROWS = 50, 1000


def network_rows(attempts: np.ndarray, arrivals: np.ndarray) -> np.ndarray:
    """A row of offsets, from 1, for each of the most attempted skills or problems; 0 for the rest.

    The order of rows decides how sums round, so it follows a figure of who attempted them, and never their ids.
    """
    own = attempts > np.sort(attempts)[:-MOST_OWN_ROWS].max(initial=OWN_ROW_ATTEMPTS - 1)
    rows = np.zeros(len(own), np.int64)
    rows[own] = np.lexsort((arrivals[own], attempts[own])).argsort() + 1
    return rows


class Batch(NamedTuple):
    """Rows of standardised features with a last column of ones; each row's shares of the offsets; and the targets."""

    inputs: np.ndarray
    shares: sparse.csr_array
    transposed_shares: sparse.csc_array
    core: np.ndarray
    correct: np.ndarray


class Weights(NamedTuple):
    """Views of one flat vector, so that the optimiser takes them in one step."""

    inputs: np.ndarray
    offsets: np.ndarray
    outputs: np.ndarray
    direct: np.ndarray


def fit_network(scaled: np.ndarray, core: np.ndarray, examples: Examples, model: Model) -> tuple[Network, np.ndarray]:
    """The network, and a correction to the core's weights. `scaled` is [feature][attempt] and ends in ones."""
    features, attempts = scaled.shape
    if attempts < FEWEST_ATTEMPTS:
        return Network.none(), np.zeros(features)
    random, correct = np.random.default_rng(0), examples.correct
    skills, problems = (int(table["network_row"].max()) + 1 for table in (model.skills, model.problems))
    shares = _shares(random, examples, skills, problems)
    batches = [
        Batch(scaled.T[rows], part := shares[rows], part.T, core[rows].astype(np.float32), correct[rows])
        for rows in np.array_split(random.permutation(attempts), attempts // BATCH)
    ]
    shapes = (features, UNITS), (shares.shape[1], UNITS), (UNITS,), (features,)
    (flat, weights), (flat_gradient, gradient) = _allocate(shapes), _allocate(shapes)
    weights.inputs[:] = random.normal(0, 0.5 / features**0.5, weights.inputs.shape)
    mean, square = np.zeros_like(flat), np.zeros_like(flat)
    steps = min(max(PASSES * len(batches), FEWEST_STEPS), MOST_STEPS)
    top_rate, decay = LEARNING_RATE * (FEWEST_STEPS / steps) ** 0.5, DECAY * 100_000 / attempts
    order = np.concatenate([random.permutation(len(batches)) for _ in range(steps // len(batches) + 1)])
    for step, index in enumerate(order[:steps], start=1):
        _differentiate(weights, batches[index], gradient)
        # The small constants keep the moments of unused rows out of the slow subnormal range.
        mean += (1 - GRADIENT_MEMORY) * (flat_gradient + 1e-20 - mean)
        square += (1 - SQUARE_MEMORY) * (flat_gradient**2 + 1e-12 - square)
        rate = top_rate * min(step / WARM_UP, 1) * (1 - step / steps)
        flat -= rate * ((1 - SQUARE_MEMORY**step) ** 0.5 * mean / np.sqrt(square) + decay * flat)
    inputs, offsets, outputs, direct = (part.astype(float) for part in weights)
    return Network(inputs[:-1], offsets[:skills] + inputs[-1], offsets[skills:], outputs), direct


def _shares(random: np.random.Generator, examples: Examples, skills: int, problems: int) -> sparse.csr_array:
    """[attempt][skills' rows, then problems']: an attempt takes the mean of its skills' offsets, plus its problem's."""
    tags, count = examples.tags, len(examples.correct)
    # A few attempts use row 0, so that it learns to serve new skills.
    skill_rows = examples.skill_network_rows * tags.spread(random.random(count) >= DISGUISED)
    of_skills = sparse.csr_array((tags.spread(1 / tags.sizes), skill_rows, tags.starts), (count, skills))
    of_problems = sparse.csr_array((np.ones(count), examples.network_rows, np.arange(count + 1)), (count, problems))
    return sparse.csr_array(sparse.hstack([of_skills, of_problems]), dtype=np.float32).sorted_indices()


def _allocate(shapes: tuple[tuple[int, ...], ...]) -> tuple[np.ndarray, Weights]:
    ends = np.cumsum([np.prod(shape) for shape in shapes])
    flat = np.zeros(ends[-1], np.float32)
    return flat, Weights(*(part.reshape(shape) for part, shape in zip(np.split(flat, ends), shapes, strict=False)))


def _differentiate(weights: Weights, batch: Batch, gradient: Weights) -> None:
    """Write the gradient of the batch's mean log loss."""
    units = batch.inputs @ weights.inputs
    units += batch.shares @ weights.offsets
    np.maximum(units, 0, out=units)
    log_odds = batch.core + batch.inputs @ weights.direct + units @ weights.outputs
    error = (sigmoid(log_odds) - batch.correct) / len(log_odds)
    gradient.outputs[:], gradient.direct[:] = error @ units, error @ batch.inputs
    blame = (units > 0) * error[:, None]
    gradient.inputs[:] = batch.inputs.T @ blame * weights.outputs
    gradient.offsets[:] = batch.transposed_shares @ blame * weights.outputs
