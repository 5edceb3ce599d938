from tests.support.fixes import at, fix
from tests.support.service import Service


def test_the_embedded_service_runs_on_postgresql_and_outlasts_text_that_it_cannot_store(postgres, tmp_path):
    with Service(tmp_path, store_url=postgres.new_database()) as service:
        herd = service.population()
        service.start("--no-learning")
        herd.post("fixes", [fix(0), fix(1) | {"animal": "a\0"}, fix(2)])
        assert "NUL" in herd.request("GET", "animals", params={"after": "a\0"}, status=422).text
        assert [row["time"] for row in herd.get("positions", animal="a")] == [at(0), at(2)]
        assert len(herd.get("rejected")) == 1
    assert service.store.database.engine.url.password not in service.log.read_text()
