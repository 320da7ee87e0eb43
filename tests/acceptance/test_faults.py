from tests.support.faults import run_faults


def test_one_fault_of_each_kind_loses_nothing(postgres):
    done = run_faults(postgres, 10)
    assert done.returncode == 0, done.stderr
    assert "images intact" in done.stdout
