from plylab.store.play.workers import clear_up_after_the_dead, enlisted

CUT_LOCK_CONNECTION = """
SELECT pg_terminate_backend(pid, 5000) FROM pg_locks
WHERE locktype = 'advisory' AND database = (
    SELECT oid FROM pg_database WHERE datname = current_database()
)
"""


async def test_a_worker_whose_connection_was_cut_is_alive_again_after_its_next_beat(pool):
    async def alive():
        await clear_up_after_the_dead(pool)
        return await pool.fetchval("SELECT count(*) FROM chess.workers")

    async with enlisted(pool) as worker:
        assert await alive() == 1
        await pool.execute(CUT_LOCK_CONNECTION)
        assert await alive() == 0
        await worker.beat()
        assert await alive() == 1
    assert await alive() == 0
