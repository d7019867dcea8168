"""Columns of text, read with a vocabulary of their own."""

from tests.helpers import write_csv


def test_digits_count_and_rare_numbers_go_by_their_length(tmp_path, fit, predicted):
    rows = [
        (f"I give it {n % 5 + 1} stars on the whole, {'ok ' * (n % 7)}", n % 5 > 2)
        for n in range(100)
    ]
    rows += [(f"call me now on my number {7_000_000 + 37 * n}", "spam") for n in range(30)]
    rows += [(f"call me now on my number {100 + 7 * n}", "office") for n in range(30)]
    table = [("said", "kind"), *rows]
    fit(write_csv(tmp_path / "d.csv", table), "--target", "kind", "--role", "said=text", epochs=25)
    asked = ["I give it 1 stars on the whole,", "I give it 5 stars on the whole,"]
    asked += ["call me now on my number 9876543", "call me now on my number 999"]
    (tmp_path / "new.txt").write_text("\n".join(asked), encoding="utf-8")
    assert [row["prediction"] for row in predicted("new.txt")] == [
        "False",
        "True",
        "spam",
        "office",
    ]
