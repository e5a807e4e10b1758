from passbench.app.session.conditions import when_set
from passbench.app.session.observers import Value


def test_two_conditions_together_follow_the_changes_of_both():
    name = Value("")
    is_idle = Value(True)
    heard = []
    (when_set(name) & when_set(is_idle)).watch(heard.append)
    name.set("cse")
    is_idle.set(False)
    assert heard == [False, True, False]
