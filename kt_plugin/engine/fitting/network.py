"""The blend's network, fitted by AdamW to what the logistic core leaves unexplained."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..blend import Network
from ..log import Tags
from ..odds import sigmoid

UNITS, BATCH = 64, 512
# With fewer attempts the core alone does as well.
FEWEST_ATTEMPTS = 5000
PASSES, FEWEST_STEPS, MOST_STEPS, WARM_UP = 12, 1000, 5000, 50
LEARNING_RATE = 0.02
# The weight decay at 100,000 attempts; it falls in proportion as they grow.
DECAY = 0.3
GRADIENT_MEMORY, SQUARE_MEMORY = 0.9, 0.99
OWN_ROW_ATTEMPTS, MOST_OWN_ROWS = 50, 1000
# This share of attempts poses as a new problem, and as many as a new skill, so that row 0 learns to serve those.
DISGUISED = 0.03


def network_rows(attempts: np.ndarray) -> np.ndarray:
    """A row of offsets, from 1, for each of the most attempted skills or problems; 0 for the rest."""
    own = attempts > np.sort(attempts)[:-MOST_OWN_ROWS].max(initial=OWN_ROW_ATTEMPTS - 1)
    return own.cumsum() * own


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


def fit_network(
    scaled: np.ndarray, core: np.ndarray, correct: np.ndarray, skill_rows: Tags, problem_rows: np.ndarray
) -> tuple[Network, np.ndarray]:
    """The network, and a correction to the core's weights. `scaled` is [feature][attempt] and ends in ones."""
    features, attempts = scaled.shape
    if attempts < FEWEST_ATTEMPTS:
        return Network.none(), np.zeros(features)
    random, skills = np.random.default_rng(0), int(skill_rows.skills.max()) + 1
    shares = _shares(random, skill_rows, problem_rows + skills, skills)
    batches = [
        Batch(scaled.T[rows], part := shares[rows], part.T, core[rows].astype(np.float32), correct[rows])
        for rows in np.array_split(random.permutation(attempts), attempts // BATCH)
    ]
    shapes = (features, UNITS), (shares.shape[1], UNITS), (UNITS,), (features,)
    (flat, weights), (flat_gradient, gradient) = _allocate(shapes), _allocate(shapes)
    weights.inputs[:] = random.normal(0, 0.5 / features**0.5, weights.inputs.shape)
    mean, square = np.zeros_like(flat), np.zeros_like(flat)
    steps = min(max(PASSES * len(batches), FEWEST_STEPS), MOST_STEPS)
    decay = DECAY * 100_000 / attempts
    order = np.concatenate([random.permutation(len(batches)) for _ in range(steps // len(batches) + 1)])
    for step, index in enumerate(order[:steps], start=1):
        _differentiate(weights, batches[index], gradient)
        # The small constants keep the moments of unused rows out of the slow subnormal range.
        mean += (1 - GRADIENT_MEMORY) * (flat_gradient + 1e-20 - mean)
        square += (1 - SQUARE_MEMORY) * (flat_gradient**2 + 1e-12 - square)
        rate = LEARNING_RATE * min(step / WARM_UP, 1) * (1 - step / steps)
        flat -= rate * ((1 - SQUARE_MEMORY**step) ** 0.5 * mean / np.sqrt(square) + decay * flat)
    inputs, offsets, outputs, direct = (part.astype(float) for part in weights)
    return Network(inputs[:-1].T.copy(), offsets[:skills] + inputs[-1], offsets[skills:], outputs), direct


def _shares(random: np.random.Generator, skills: Tags, problems: np.ndarray, any_problem: int) -> sparse.csr_array:
    """[attempt][row of offsets]: an attempt takes the mean of its skills' rows, plus its problem's."""
    attempts = np.arange(len(problems))
    as_new_skill, as_new_problem = random.random((2, len(problems))) < DISGUISED
    columns = np.where(skills.spread(as_new_skill), 0, skills.skills), np.where(as_new_problem, any_problem, problems)
    shares = np.concatenate([skills.spread(1 / skills.sizes), np.ones(len(problems))], dtype=np.float32)
    return sparse.csr_array((shares, (np.concatenate([skills.spread(attempts), attempts]), np.concatenate(columns))))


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
