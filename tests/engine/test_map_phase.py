"""The order in which files are handed to workers."""

from fsmr.engine.map_phase import file_tasks


def order(sizes, in_order=False):
    inputs = [(size, name) for name, size in sizes.items()]
    return [name for task in file_tasks(inputs, 2, in_order) for name in task.inputs]


def test_a_file_that_is_much_of_the_work_goes_first_unless_order_matters():
    sizes = {"a": 100_000, "b": 1_000_000, "c": 200_000, "d": 3_000_000}
    assert order(sizes) == ["d", "b", "a", "c"]
    assert order(sizes, in_order=True) == ["a", "b", "c", "d"]


def test_small_files_stay_in_path_order():
    assert order({"a": 10, "b": 90_000, "c": 10}) == ["a", "b", "c"]


def test_large_rows_go_out_a_few_at_a_time(project):
    project.write({f"data/{number}.yaml": f"id: {number}\ntext: {'x' * (1 << 20)}\n" for number in range(12)})
    texts = {"files": "*.yaml", "map": "records", "params": {"key": "id"}}
    project.config(jobs={"texts": texts, "ids": {"from": "texts", "map": "index", "params": {"field": "id"}}})
    tasks = [each.label for each in project.build().timeline if each.label.startswith("ids:")]
    assert tasks == ["ids: 3 rows"] * 4
