from prometheus_client.parser import text_string_to_metric_families

from plylab.store.play import workers
from tests.support import rows


async def test_metrics_give_the_databases_figures_under_any_name(client, pool):
    name = 'a "b"\\\nplylab_workers 9'
    experiment_id = await rows.add_experiment(pool, name, total_usd=5, committed_usd=1.25)
    await rows.add_call(pool, experiment_id, state="unknown", reserved_usd=0.5)

    async with workers.enlisted(pool):
        answer = await client.get("/metrics")

    values = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(answer.text)
        for sample in family.samples
    }
    assert values["plylab_workers",] == 1
    assert values["plylab_committed_usd", name] == 1.25
    assert values["plylab_calls_unknown", name] == 1
    assert values["plylab_experiment_state", name, "finished"] == 1
    assert ("plylab_budget_per_day_usd", name) not in values
