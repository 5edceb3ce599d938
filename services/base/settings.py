"""Where the commands find the store, and a population in it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Annotated

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from ethostream.services.base.errors import InputError
from ethostream.services.base.settings_files import ConsoleAddress
from ethostream.streams.engines.kafka.security import Security
from ethostream.streams.store.database import PopulationHandle, Store
from ethostream.streams.store.population import PopulationStore
from ethostream.streams.store.transaction import Transaction


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="ETHOSTREAM_", env_ignore_empty=True, env_nested_delimiter="_", env_nested_max_split=1
    )

    store: SecretStr | None = None
    """A SQLAlchemy URL."""
    partitions: Annotated[int, Field(ge=1, le=1024)] = 1
    """Of a new store."""
    topic_prefix: Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,200}$")] = "ethostream"
    public_url: ConsoleAddress | None = None
    """Where people reach the console."""
    kafka: Security = Security()


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        problem = error.errors()[0]
        name = "_".join(map(str, problem["loc"])).upper()
        raise InputError(f"ETHOSTREAM_{name}: {problem['msg'].removeprefix('Value error, ')}") from None


def open_store() -> Store:
    settings = load_settings()
    if settings.store:
        return Store(settings.store.get_secret_value(), partitions=settings.partitions)
    folder = user_data_path("ethostream", appauthor=False)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return Store(f"sqlite:///{folder / 'store.db'}", partitions=settings.partitions)


@contextmanager
def opened(name: str) -> Iterator[PopulationHandle]:
    """Open the store, and give a handle on one population in it."""
    with closing(open_store()) as store:
        with store.reading() as db:
            handle = store.handle(find_population(db, name).id)
        yield handle


@contextmanager
def changing(name: str) -> Iterator[PopulationStore]:
    """Open the store, and one population in it for a command that changes it."""
    with opened(name) as handle, handle.writing() as population:
        yield population


@contextmanager
def viewing(name: str) -> Iterator[PopulationStore]:
    """Open the store, and a snapshot of one population in it."""
    with opened(name) as handle, handle.reading() as population:
        yield population


def find_population(db: Transaction, name: str) -> PopulationStore:
    known = db.population_ids()
    if name not in known:
        others = f"there are {', '.join(known)}" if known else "add it with `ethostream population add`"
        raise InputError(f"there is no population called {name}; {others}")
    return db.population(known[name])
