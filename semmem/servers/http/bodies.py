"""The requests and replies. A request's fields are the arguments of the call of the same name."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from semmem import limits
from semmem.records import Kind

_Name = Annotated[str, Field(min_length=1, max_length=limits.NAME_CHARACTERS)]
_Date = Annotated[str, Field(description="Such as 2024-05-31, or with a time.")]
_Content = str | list[Any] | dict[str, Any]
_Count = Annotated[int, Field(ge=1)]
_Offset = Annotated[int, Field(ge=0)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Remember(Body):
    text: str = Field(min_length=1, max_length=limits.FACT_CHARACTERS)
    source: _Name | None = None
    date: _Date | None = None
    kind: Kind = "fact"
    importance: float = Field(0.5, ge=0, le=1)
    key: str | None = Field(None, description="Closes the earlier fact with this key.")
    replaces: str | None = Field(None, description="A fact to close, as forget takes it.")
    metadata: dict[str, Any] | None = None


class Forget(Body):
    fact: str = Field(description="A fact's id, a note's name (N12), or a message's sentence.")


class Document(BaseModel):
    source: _Name | None = Field(None, description="The URL or name to cite.")
    title: _Name | None = None
    date: _Date | None = None
    whole: bool | None = Field(None, description="Whether it replaces earlier versions.")


class Ingest(Document, Body):
    content: _Content = Field(description="Text, JSON data or chat messages. Never a path.")
    metadata: dict[str, Any] | None = None


class Offload(Body):
    result: _Content
    source: _Name | None = None
    query: str | None = Field(None, description="What the model was looking for.")
    budget: _Count = limits.BUDGET
    whole: bool = False


class Purge(Body):
    messages: list[dict[str, Any]] = Field(
        description="In the format of Chat Completions, Responses or Anthropic Messages."
    )
    keep: _Offset = Field(1, description="How many of the latest tool rounds stay as they are.")
    budget: _Offset | None = None


class _Searching(Body):
    query: str = Field("", max_length=limits.QUERY_CHARACTERS)
    where: dict[str, Any] | None = Field(None, examples=[{"year": {"gte": 2020}}])
    as_of: _Date | None = None
    include_closed: bool = False
    source: _Name | None = Field(None, description="Only this source, label or handle.")
    exact: bool = Field(False, description="Match the query literally, in any case.")
    regex: bool | str = Field(False, description="A pattern as for grep -E, or true for the query.")
    context: _Offset = Field(0, description="How many lines to show around each exact match.")
    offset: _Offset = Field(0, description="How many exact matches to skip.")
    all_projects: bool = Field(False, description="The server has no project, and searches all.")


class Search(_Searching):
    k: _Count = 5


class Recall(_Searching):
    budget: _Offset = limits.BUDGET
    k: _Count | None = None
    fill: bool = Field(False, description="Spend the whole budget, on improbable facts too.")


class Read(Body):
    source: _Name = Field(description="A source's name, a label (S1) or a handle (R1).")
    offset: _Offset = 0
    budget: _Count | None = None
    raw: bool = False
    at: str | None = Field(None, description='Words, a heading, "p. 7" or "line 120".')
    rows: str | dict[str, Any] | None = Field(None, examples=["state=open; price<9"])
    columns: str | list[str] | None = None
    dated: bool = Field(False, description="Show notes and messages with their days and names.")


class Query(Body):
    sql: str = Field(max_length=limits.QUERY_CHARACTERS, examples=["SELECT count(*) FROM R1"])
    budget: _Count = limits.BUDGET


class Erase(Body):
    """Takes exactly one of fact, source and everything."""

    fact: str | None = None
    source: _Name | None = None
    everything: bool = False
    dry_run: bool = False


class Digest(BaseModel):
    digest: str


class Purged(BaseModel):
    messages: list[dict[str, Any]]


class Erased(BaseModel):
    erased: int
    facts: list[str]
    sources: list[str]
    threads: list[str]
    runs: list[int]
    edited_sources: list[str]
    edited_messages: list[list[str | int]] = Field(description="Pairs of a thread and a number.")
    edited_runs: list[int]
    topics: list[str]
    also_in: list[str] = Field(description="What holds the same words, and is left as it is.")
    replies: int
    scrubbed: bool


class Failure(BaseModel):
    error: str = Field(description="What happened, and what to do next.")
