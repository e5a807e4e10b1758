import pytest

from passbench.engine import Recipe
from tests.models.private import IN_F16, SPECIAL, needing_its_weights


@pytest.mark.claims
def test_the_window_asks_before_it_saves_the_users_weights(user, tmp_path):
    user.drop(*needing_its_weights(tmp_path))
    user.session.document.change("Flags", Recipe(flags=(IN_F16,)))
    user.commands.check.trigger()
    user.wait()
    user.commands.reduce.trigger()
    user.wait()
    user.choose_file(user.commands.save_reduced, small := tmp_path / "small.onnx")
    assert "Left out: 4 numbers of your weights" in user.banner
    assert SPECIAL.tobytes() not in small.read_bytes()
    user.bench.banner.remedy.click()
    user.wait()
    assert SPECIAL.tobytes() in small.read_bytes()
