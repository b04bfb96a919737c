import socket
import uuid
from urllib.parse import quote

import asyncpg
import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st
from psycopg.conninfo import conninfo_to_dict

from plylab.core.errors import BadInput, PlylabError
from plylab.store.server import locate
from plylab.store.server.external import portable_url, read_options


def ready(url):
    return locate.database_url({"PLYLAB_DATABASE_URL": url})


@pytest.mark.parametrize("scheme", ["postgres", "postgresql+psycopg", " POSTGRESQL"])
async def test_both_drivers_accept_the_url_whatever_libpq_options_it_had(database_url, scheme):
    extras = "&connect_timeout=5&keepalives=1&channel_binding=prefer&options=-c%20work_mem%3D7MB"
    url = ready(scheme + database_url.removeprefix("postgresql") + extras)

    conn = await asyncpg.connect(url)
    assert await conn.fetchval("SHOW work_mem") == "7MB"
    await conn.close()
    with psycopg.connect(url) as conn:
        assert conn.execute("SHOW work_mem").fetchone() == ("7MB",)


words = st.text("aZ09 @:/?#%&=+,[]'\\\"\né棋", min_size=1)


@given(user=words, password=words)
def test_any_login_survives(user, password):
    url = f"postgres://{quote(user, safe='')}:{quote(password, safe='')}@localhost:6543/lab"

    assert conninfo_to_dict(portable_url(read_options(url))) == conninfo_to_dict(url)


@pytest.mark.parametrize(
    "place", ["[::1]:6543", "localhost:1,127.0.0.1:2", "[::1]:1,localhost:2", "%2Frun%2Fmy%20pg"]
)
def test_any_form_of_host_survives(place):
    url = f"postgresql://me@{place}/lab?sslmode=require"

    assert conninfo_to_dict(portable_url(read_options(url))) == conninfo_to_dict(url)


@pytest.mark.parametrize(
    "url",
    [
        "mysql://me:hunter2@localhost/lab",
        "me:hunter2@localhost/lab",
        "postgresql://me:hunter2@localhost:port/lab",
        "postgresql://me:hunter2%@localhost/lab",
        "postgresql://me:x@hunter2@localhost/lab",
        "postgresql://localhost:1/hunter2@localhost/lab",
        "postgresql://me:hunter2@[::1/lab",
        "postgresql://me:hunter2@localhost/lab?colour=red",
    ],
)
def test_a_bad_url_is_explained_without_its_password(url):
    with pytest.raises(BadInput, match="USER:PASSWORD@HOST") as caught:
        read_options(url)

    assert "hunter2" not in str(caught.value)


def test_an_option_that_is_dropped_never_takes_encryption_with_it():
    url = "postgresql://localhost/lab"

    assert portable_url(read_options(f"{url}?channel_binding=require")).endswith("sslmode=require")
    with pytest.raises(BadInput, match="GSSAPI"):
        portable_url(read_options(f"{url}?gssencmode=require"))


def test_a_refused_connection_is_explained_without_the_password():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(PlylabError, match=r"PLYLAB_DATABASE_URL.*refused") as caught:
            ready(f"postgresql://me:hunter2@127.0.0.1:{closed.getsockname()[1]}/lab")

    assert "hunter2" not in str(caught.value)


def test_an_older_server_is_refused(database_url, monkeypatch):
    monkeypatch.setattr(locate, "OLDEST_MAJOR", 99)

    with pytest.raises(BadInput, match="names Postgres 18; Plylab needs 99"):
        ready(database_url)


def test_the_owner_needs_no_superuser_rights_and_a_guest_is_told_what_it_lacks(new_database):
    role = f"role_{uuid.uuid4().hex}"
    with new_database(empty=True) as url, psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"CREATE ROLE {role} LOGIN")
        as_role = url.replace("//plylab@", f"//{role}@")
        with pytest.raises(BadInput, match=r"permission denied.*owner"):
            ready(as_role)

        admin.execute(f"ALTER DATABASE {admin.info.dbname} OWNER TO {role}")

        with psycopg.connect(ready(as_role)) as conn:
            assert conn.execute("SELECT count(*) FROM chess.games").fetchone() == (0,)
