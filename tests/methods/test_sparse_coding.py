import numpy as np
import pytest
from scipy import linalg, optimize
from scipy.spatial.distance import cdist
from sklearn.linear_model import Lasso
from sklearn.preprocessing import normalize
from sklearn.utils.estimator_checks import check_estimator

from jaxcv import KNNSRC, UserError
from jaxcv.methods.sparse import knnrcd

pytestmark = pytest.mark.usefixtures("optimised")

RNG = np.random.default_rng(0)
LABELS = np.arange(700) % 3
ATOMS = RNG.normal(size=(700, 12)) + np.eye(3, 12)[LABELS] * 2
QUERIES = RNG.normal(size=(5, 12))


def kernel_matrix(model, left, right):
    if model.kernel == "linear":
        return normalize(left) @ normalize(right).T
    distances = cdist(left, right) / model.width_
    return np.exp(-(distances**2) / 2 if model.kernel == "gaussian" else -distances)


@pytest.mark.parametrize(
    ("kernel", "width", "penalty"),
    [("gaussian", None, 0.01), ("gaussian", 1.5, 0), ("laplace", None, 0), ("laplace", 2, 0.05)],
)
def test_codes_reach_the_objective_of_scipys_nnls(kernel, width, penalty):
    model = KNNSRC(kernel, width=width, penalty=penalty).fit(ATOMS, LABELS)
    gram, codes = kernel_matrix(model, ATOMS, ATOMS), model.encode(QUERIES).toarray()
    root = linalg.cholesky(gram)
    for code, target in zip(codes, kernel_matrix(model, QUERIES, ATOMS) - penalty, strict=True):
        best = optimize.nnls(root, linalg.solve_triangular(root, target, trans="T"))[0]
        ours, theirs = (c @ gram @ c / 2 - target @ c for c in (code, best))
        assert ours == pytest.approx(theirs, abs=1e-5)
        assert np.abs(np.minimum(code, gram @ code - target)).max() < 1.1e-4


def test_a_working_set_grows_to_hold_a_dense_code():
    # Points on a sphere around the query are all equally near, and all needed.
    atoms = normalize(RNG.normal(size=(400, 16)))
    model = KNNSRC(width=0.4, penalty=0).fit(atoms, np.arange(400) % 2)
    (code,) = model.encode(np.zeros((1, 16))).toarray()
    gradient = kernel_matrix(model, atoms, atoms) @ code - np.exp(-1 / 0.32)
    assert np.count_nonzero(code) > 4 * knnrcd.FIRST_SET
    assert np.abs(np.minimum(code, gradient)).max() < 1.1e-4


def test_a_linear_kernel_gives_the_non_negative_lasso():
    codes = KNNSRC("linear", penalty=0.1, tolerance=1e-5).fit(ATOMS, LABELS).encode(QUERIES)
    lasso = Lasso(0.1 / 12, positive=True, fit_intercept=False, tol=1e-12, max_iter=100_000)
    lasso.fit(normalize(ATOMS).T, normalize(QUERIES).T)
    np.testing.assert_allclose(codes.toarray(), lasso.coef_, atol=2e-3)


def test_orthonormal_atoms_give_a_soft_threshold():
    codes = KNNSRC("linear", penalty=0.2).fit(np.eye(12), np.arange(12) % 2).encode(QUERIES)
    np.testing.assert_allclose(codes.toarray(), (normalize(QUERIES) - 0.2).clip(0), atol=1e-6)


def test_the_class_with_the_least_residual_wins():
    model = KNNSRC().fit(ATOMS, np.array(["a", "b", "c"])[LABELS])
    gram, near = kernel_matrix(model, ATOMS, ATOMS), kernel_matrix(model, QUERIES, ATOMS)
    parts = [model.encode(QUERIES).toarray() * (label == LABELS) for label in range(3)]
    naive = np.array([1 - 2 * (near * c).sum(1) + (c @ gram * c).sum(1) for c in parts]).T
    np.testing.assert_allclose(model.residuals(QUERIES), naive, atol=1e-3)
    assert model.predict(QUERIES).tolist() == ["abc"[each] for each in naive.argmin(1)]


def test_a_zero_code_falls_to_the_nearest_atom():
    model = KNNSRC(penalty=1.0).fit(ATOMS, LABELS)
    assert model.encode(QUERIES).nnz == 0
    np.testing.assert_array_equal(model.predict(QUERIES), LABELS[cdist(QUERIES, ATOMS).argmin(1)])


def test_units_offsets_and_copies_change_nothing():
    plain = KNNSRC().fit(ATOMS, LABELS).residuals(QUERIES)
    moved = KNNSRC().fit(np.tile(ATOMS, (2, 1)) * 1e4 + 1e7, np.tile(LABELS, 2))
    np.testing.assert_allclose(moved.residuals(QUERIES * 1e4 + 1e7), plain, atol=2e-3)


def test_no_program_holds_the_whole_kernel():
    atoms = knnrcd.Dictionary.of(RNG.normal(size=(20_000, 16)))
    arrays = np.zeros((64, 16), "f"), np.zeros((64, 48), "i"), np.zeros((64, 48), "f")
    program = knnrcd._round.lower("gaussian", atoms, 0.0, 1e-4, np.uint32(0), 192, *arrays)
    assert program.compile().memory_analysis().temp_size_in_bytes < 4 * 20_000**2 / 20


@pytest.mark.parametrize("settings", [{"kernel": "rbf"}, {"width": 0}, {"penalty": -1}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(UserError):
        KNNSRC(**settings).fit(ATOMS, LABELS)


@pytest.mark.filterwarnings("ignore:Skipping check")
def test_it_is_a_scikit_learn_estimator():
    check_estimator(KNNSRC())
