-- Format 1. Times are microseconds since 1970, UTC. A namespace is known by the hash of its name.

CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE namespaces (id {id}, name TEXT NOT NULL);

-- Numbers are never given out twice, even after an erasure. Namespace 0 is the whole store.
CREATE TABLE counters (
    namespace BIGINT NOT NULL,
    name TEXT NOT NULL,
    value BIGINT NOT NULL,
    PRIMARY KEY (namespace, name)
) {clustered};

CREATE TABLE sources (
    id {id},
    namespace BIGINT NOT NULL,
    label BIGINT NOT NULL,
    name TEXT NOT NULL,
    UNIQUE (namespace, label)
);

-- What a source said at one time. Its text changes only by erasure.
CREATE TABLE captures (
    id {id},
    namespace BIGINT NOT NULL,
    source BIGINT NOT NULL,
    digest BIGINT NOT NULL,
    origin TEXT NOT NULL,
    whole INTEGER NOT NULL,
    title TEXT,
    subject TEXT,
    date BIGINT,
    metadata TEXT NOT NULL,
    recorded_at BIGINT NOT NULL,
    valid_from BIGINT NOT NULL,
    valid_to BIGINT,
    -- Whether extraction by a model was queued, and how many ids its facts have used.
    distilled INTEGER NOT NULL DEFAULT 0,
    distilled_ids BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX captures_by_source ON captures (source, digest);
CREATE INDEX captures_by_subject ON captures (namespace, subject);

-- `raw` is NULL when it equals `clean`.
CREATE TABLE texts (capture {id}, raw TEXT, clean TEXT NOT NULL);

-- A capture's metadata again, a value to a row, for filters.
CREATE TABLE metadata_values (
    capture BIGINT NOT NULL,
    name BIGINT NOT NULL,
    text TEXT {bytewise},
    number DOUBLE PRECISION
);
CREATE INDEX metadata_by_name ON metadata_values (name);
CREATE INDEX metadata_by_capture ON metadata_values (capture);

-- One place where a fact is stated. Occurrences with the same `fact` are one fact.
CREATE TABLE occurrences (
    id {id},
    namespace BIGINT NOT NULL,
    fact BIGINT NOT NULL,
    origin TEXT NOT NULL,
    text TEXT NOT NULL,
    quote TEXT,
    span_start BIGINT NOT NULL,
    span_end BIGINT NOT NULL,
    block INTEGER NOT NULL,
    block_size INTEGER NOT NULL,
    antecedent INTEGER NOT NULL,
    heading TEXT,
    page INTEGER,
    speaker TEXT,
    kind TEXT NOT NULL,
    importance DOUBLE PRECISION NOT NULL,
    key TEXT,
    names TEXT,
    terms TEXT NOT NULL,
    -- Equal for statements that differ only in numbers or a negation.
    claim BIGINT,
    valid_to BIGINT,
    closed_at BIGINT,
    closed_because TEXT,
    replaced_by BIGINT
);
CREATE INDEX occurrences_by_fact ON occurrences (fact);
CREATE INDEX occurrences_by_key ON occurrences (namespace, key) WHERE key IS NOT NULL;
CREATE INDEX occurrences_by_successor ON occurrences (replaced_by) WHERE replaced_by IS NOT NULL;
CREATE INDEX open_and_marked ON occurrences (namespace) WHERE kind != 'fact' AND valid_to IS NULL;

-- An occurrence's unit vector as float16, and a hash of the text that was embedded.
CREATE TABLE vectors (id {id}, digest BIGINT NOT NULL, vector {blob} NOT NULL);
CREATE INDEX vectors_by_digest ON vectors (digest);

-- Another embedder's vectors, until all are made and they replace those above.
CREATE TABLE staged_vectors (id {id}, embedder BIGINT NOT NULL, vector {blob} NOT NULL);

{keywords};

-- Tool results, by the number in their handle. `raw` is NULL when its one capture holds it.
CREATE TABLE results (
    namespace BIGINT NOT NULL,
    number BIGINT NOT NULL,
    digest BIGINT NOT NULL,
    raw TEXT,
    PRIMARY KEY (namespace, number)
);
CREATE INDEX results_by_digest ON results (digest);

CREATE TABLE result_captures (
    namespace BIGINT NOT NULL,
    number BIGINT NOT NULL,
    position INTEGER NOT NULL,
    capture BIGINT NOT NULL,
    PRIMARY KEY (namespace, number, position)
) {clustered};
CREATE INDEX results_by_capture ON result_captures (capture);

-- What a vector index must do to catch up. `stamp` is random, and tells histories apart.
CREATE TABLE changes (
    seq {id},
    stamp BIGINT NOT NULL,
    action TEXT NOT NULL,
    first_id BIGINT NOT NULL,
    last_id BIGINT NOT NULL
);

-- Queued work on the occurrences from `first_id` to `last_id`.
CREATE TABLE jobs (
    task TEXT NOT NULL,
    first_id BIGINT NOT NULL,
    last_id BIGINT NOT NULL,
    namespace BIGINT NOT NULL,
    run BIGINT NOT NULL,
    digest BIGINT NOT NULL,
    state TEXT NOT NULL DEFAULT 'new',
    error TEXT,
    leased_until BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (task, first_id)
) {clustered};
CREATE INDEX jobs_by_namespace ON jobs (namespace);

-- Every paid call. Until it is confirmed, `cost` is the worst that it could be. NULL: no price.
CREATE TABLE spend (
    id {id},
    namespace BIGINT NOT NULL,
    run BIGINT NOT NULL,
    time BIGINT NOT NULL,
    purpose TEXT NOT NULL,
    model TEXT NOT NULL,
    input_tokens BIGINT NOT NULL DEFAULT 0,
    output_tokens BIGINT NOT NULL DEFAULT 0,
    cache_read_tokens BIGINT NOT NULL DEFAULT 0,
    cache_write_tokens BIGINT NOT NULL DEFAULT 0,
    cost DOUBLE PRECISION,
    confirmed INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX spend_by_run ON spend (namespace, run);

-- Models' replies, by a hash of the model and the prompt.
CREATE TABLE replies (
    id {id},
    namespace BIGINT NOT NULL,
    text TEXT NOT NULL,
    truncated INTEGER NOT NULL
);

-- Research runs. `state` is JSON: the steps so far or, once it has ended, the report.
CREATE TABLE runs (
    namespace BIGINT NOT NULL,
    number BIGINT NOT NULL,
    digest BIGINT NOT NULL,
    started_at BIGINT NOT NULL,
    ended_at BIGINT,
    state TEXT NOT NULL,
    PRIMARY KEY (namespace, number)
);

-- Conversations. Messages up to `cleared_to` are in the transcript only, and those up to
-- `ingested_to` have been turned into facts.
CREATE TABLE threads (
    id {id},
    namespace BIGINT NOT NULL,
    name TEXT NOT NULL,
    size_limit BIGINT NOT NULL,
    length BIGINT NOT NULL,
    cleared_to BIGINT NOT NULL,
    ingested_to BIGINT NOT NULL,
    started_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL
);
CREATE INDEX threads_by_namespace ON threads (namespace, updated_at);

-- The span is the sentence that would stand for the message in a summary.
CREATE TABLE messages (
    thread BIGINT NOT NULL,
    number BIGINT NOT NULL,
    namespace BIGINT NOT NULL,
    role TEXT NOT NULL,
    speaker TEXT,
    type TEXT NOT NULL,
    time BIGINT NOT NULL,
    content TEXT NOT NULL,
    metadata TEXT NOT NULL,
    span_start BIGINT NOT NULL,
    span_end BIGINT NOT NULL,
    salience DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (thread, number)
);
CREATE INDEX messages_by_time ON messages (namespace, time);

-- What the last consolidation made. `summary` is a model's.
CREATE TABLE topics (
    namespace BIGINT NOT NULL,
    number BIGINT NOT NULL,
    slug TEXT NOT NULL,
    name TEXT NOT NULL,
    summary TEXT,
    PRIMARY KEY (namespace, number)
);

-- A topic's facts, the most central first.
CREATE TABLE topic_facts (
    namespace BIGINT NOT NULL,
    topic BIGINT NOT NULL,
    position BIGINT NOT NULL,
    fact BIGINT NOT NULL,
    PRIMARY KEY (namespace, topic, position)
) {clustered};
