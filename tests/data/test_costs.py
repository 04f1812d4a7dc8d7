import pytest

from jaxcv import UserError
from jaxcv.data.costs import cost_matrix

CLASSES = ("café", "NA")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (",café,NA\ncafé,0,2.5\nNA,10,0\n", "utf-8"),
        ("true;NA;Café\r\nna;;10\r\n\r\nCAFÉ;2,5;0\r\n", "cp1252"),
        (
            "Costs\n\n\t\tcafé\tNA\tnote\n\tcafé\t0\t2.5\tcheap\n\tNA\t1e1\t0\nTotal\t\t10",
            "utf-16",
        ),
        ('true,café,NA\ncafé,0,"2,5"\nNA, 10 ,0', "utf-8-sig"),
    ],
)
def test_a_table_is_read_by_names_however_it_was_saved(text, encoding, tmp_path):
    (path := tmp_path / "costs.csv").write_bytes(text.encode(encoding))
    assert cost_matrix(path, CLASSES).tolist() == [[0, 2.5], [10, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,1\n1,0", "no header that names every class"),
        ("café,NA\n0,1\n1,0", "after a cell for the corner"),
        (",café,NA\ncafé,0,1", "no row for: NA"),
        (",café,NA\ncafé,0,\nNA,1,0", "line 2: a cost must be a plain number"),
        (",café,NA\ncafé,0,nan\nNA,1,0", "not 'nan'"),
        (";café;NA\ncafé;0;1,000\nNA;1;0", "decimal mark"),
        (";café;NA\ncafé;0;1.000\nNA;1;0", "decimal mark"),
        (",café,NA\ncafé,0,2,5\nNA,1,0", "more cells than titles"),
        (",café,NA\nNA,0,1\nNA,1,0", "two rows"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(text, message, tmp_path):
    (path := tmp_path / "costs.csv").write_text(text, "utf-8")
    with pytest.raises(UserError, match=message):
        cost_matrix(path, CLASSES)
