"""Steps that a user's player opens run inside its own, and their spans say so."""

from datetime import UTC, datetime, timedelta

from plylab.lab.tracing.observations import of_turn

START = datetime(2026, 1, 1, tzinfo=UTC)


def test_steps_inside_another_do_not_lengthen_the_ply():
    def at(ms):
        return START + timedelta(milliseconds=ms)

    steps = {"debate": 1000, "for": 400, "against": 500}
    turn = dict.fromkeys(("generation_id", "code", "fen", "san", "source", "rationale")) | {
        "experiment": "e",
        "agent": "a",
        "simulated": True,
        "game_id": 1,
        "ply": 1,
        "stored_at": at(1000),
        "elapsed_ms": 1000,
        "calls": [("for", at(0), 400), ("against", at(450), 500)],
        "stations": [
            {"station": name, "elapsed_ms": ms, "input": {}, "output": {}, "summary": ""}
            for name, ms in steps.items()
        ],
    }

    spans = {
        span["name"]: [
            span[key] // 10**6 - START.timestamp() * 1000 for key in ("start_ns", "end_ns")
        ]
        for span in of_turn("origin", turn)
    }

    assert spans == {
        "debate": [0, 1000],
        "for": [0, 400],
        "against": [450, 950],
        "ply 1": [0, 1000],
    }
