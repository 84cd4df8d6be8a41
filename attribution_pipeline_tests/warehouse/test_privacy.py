"""Files that hold user ids are closed to other users, and none is left lying about."""

from attribution_pipeline.core.scratch import private_folder, remove_abandoned
from attribution_pipeline_tests.crashes import kill_at
from attribution_pipeline_tests.projects import QUICK, build, make_project


def test_a_kill_leaves_only_private_folders_and_the_next_run_clears_its_scratch_files(tmp_path):
    make_project(tmp_path, 3, compute={"scratch_dir": "scratch"}, **QUICK)
    kill_at("retired/journeys", "refresh", tmp_path)
    left = [*(tmp_path / "scratch").iterdir()]
    assert {it.stat().st_mode & 0o777 for it in (tmp_path / "warehouse", *left)} == {0o700}
    assert left
    build(tmp_path)
    assert not [*(tmp_path / "scratch").iterdir()]


def test_scratch_files_in_use_and_other_peoples_folders_stay(tmp_path):
    (tmp_path / "attribution-notes").mkdir()
    with private_folder(tmp_path) as folder:
        remove_abandoned(tmp_path)
        assert folder.exists()
    assert [it.name for it in tmp_path.iterdir()] == ["attribution-notes"]
