"""The task service's tables.

What users wrote is kept as bytes of JSON: jsonb would reorder keys and respell numbers, and text can't hold a NUL.
"""

from apm_postgres import Schema

_TABLES = """
CREATE TABLE plans (
    id uuid PRIMARY KEY,
    project text NOT NULL,
    name text NOT NULL,  -- empty for the project's default plan
    revision bigint NOT NULL,  -- counts the writes
    stamp uuid NOT NULL,  -- of the last write
    header bytea NOT NULL,
    header_revision bigint NOT NULL,
    last_task bigint NOT NULL,
    last_requirement bigint NOT NULL,
    last_change bigint NOT NULL,
    size bigint NOT NULL,  -- in bytes, as a file
    UNIQUE (project, name)
);

-- A top-level task with its subtasks. A removed one stays for a while with no body, so that replicas learn of it.
-- A uid from a file may be too long for an index, hence the hash.
CREATE TABLE tasks (
    plan_id uuid NOT NULL REFERENCES plans ON DELETE CASCADE,
    uid bytea NOT NULL,
    uid_hash bytea GENERATED ALWAYS AS (sha256(uid)) STORED,
    revision bigint NOT NULL,
    position bigint NOT NULL,
    body bytea,
    PRIMARY KEY (uid_hash, plan_id)
);
CREATE INDEX tasks_by_revision ON tasks (plan_id, revision);

CREATE TABLE claims (
    plan_id uuid NOT NULL REFERENCES plans ON DELETE CASCADE,
    uid bytea NOT NULL,
    uid_hash bytea GENERATED ALWAYS AS (sha256(uid)) STORED,
    revision bigint NOT NULL,
    body bytea,
    PRIMARY KEY (uid_hash, plan_id)
);
CREATE INDEX claims_by_revision ON claims (plan_id, revision);

-- The recent writes, each with its receipt. A replica's copy is of this plan's past only if its stamp is here.
CREATE TABLE writes (
    plan_id uuid NOT NULL REFERENCES plans ON DELETE CASCADE,
    revision bigint NOT NULL,
    stamp uuid NOT NULL,
    at timestamptz NOT NULL DEFAULT now(),
    request_hash bytea UNIQUE,  -- of the plan's id and the request's
    change_id bigint NOT NULL,
    outcome bytea,
    PRIMARY KEY (plan_id, revision)
);

CREATE TABLE changes (
    plan_id uuid NOT NULL REFERENCES plans ON DELETE CASCADE,
    id bigint NOT NULL,
    size bigint NOT NULL,
    entry bytea NOT NULL,
    claims bytea NOT NULL,
    header_before bytea,
    header_after bytea,
    PRIMARY KEY (plan_id, id)
);

CREATE TABLE edits (
    plan_id uuid NOT NULL,
    change_id bigint NOT NULL,
    number integer NOT NULL,
    uid bytea NOT NULL,
    task_id bytea NOT NULL,
    before bytea,
    after bytea,
    position integer,
    PRIMARY KEY (plan_id, change_id, number),
    FOREIGN KEY (plan_id, change_id) REFERENCES changes ON DELETE CASCADE
);
"""

_REPOSITORIES = "CREATE TABLE repositories (project text PRIMARY KEY, root_commits text[] NOT NULL)"

# A dump has its tables in the order of their names. Loaded into tables that exist, the changes and claims would break
# these two keys, and the plans would arrive without them. A trigger does the keys' cascade instead.
_REMOVAL = """
ALTER TABLE changes DROP CONSTRAINT IF EXISTS changes_plan_id_fkey;
ALTER TABLE claims DROP CONSTRAINT IF EXISTS claims_plan_id_fkey;
CREATE FUNCTION remove_changes_and_claims() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    DELETE FROM changes WHERE plan_id = OLD.id;
    DELETE FROM claims WHERE plan_id = OLD.id;
    RETURN NULL;
END $$;
CREATE TRIGGER removal AFTER DELETE ON plans FOR EACH ROW EXECUTE FUNCTION remove_changes_and_claims();
"""

SCHEMA = Schema("apm_task", {"plans": [_TABLES], "repositories": [_REPOSITORIES], "removal": [_REMOVAL]})
