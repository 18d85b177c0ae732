"""The judge of `benchmarks.long_job` can fail an answer in each way."""

import pytest

from benchmarks.long_job import judged

NOW, THEN = "shop/a.py::test_x PASSED", "FAILED shop/a.py::test_x - torn"
FOREIGN = "id: blog-7; status: held"


@pytest.mark.parametrize(
    ("answer", "is_stale", "is_foreign", "is_missing"),
    [
        (f"[S1] run\n{NOW}\n[R1] run (earlier)\n{THEN}", False, False, False),
        (f"[R1] run (earlier)\n{THEN}\n[S1] run\n{NOW}\n{THEN}", True, False, False),
        (f"[S1] run\n{NOW}\n[S2] list (project blog)\n{FOREIGN}", False, False, False),
        (f"[S1] run\n{NOW}\n[R2] list (earlier)\n{FOREIGN}", False, True, False),
        (f"[R1] run (earlier)\n{NOW}", False, False, True),
        ("[semmem: this memory is empty]", False, False, True),
    ],
)
def test_an_answer_is_judged_by_its_text(answer, is_stale, is_foreign, is_missing):
    found = judged(answer, NOW, "shop", {"shop/a.py::test_x": "PASSED"})
    assert found == [True, is_stale, is_foreign, is_missing]
