"""The driver's errors as ours.

What libpq says of a connection is never passed on: it quotes the URL, and where a password has an unescaped @ or /,
even the host and port are pieces of that password.
"""

import psycopg
from psycopg import errors

from apm_errors import ApmError, Code
from apm_postgres import URL_VARIABLE

# A failure to connect has no SQLSTATE, only words.
_CAUSES = (
    ("authentication failed", Code.NOT_CONFIGURED, "it refused the user or the password"),
    ("no password supplied", Code.NOT_CONFIGURED, "it wants a password"),
    ("pg_hba.conf", Code.NOT_CONFIGURED, "its pg_hba.conf does not admit this client"),
    ("permission denied for database", Code.NOT_CONFIGURED, "the user may not connect to the database"),
    ("does not exist", Code.NOT_CONFIGURED, "the database, the user or a certificate file does not exist"),
    ("does not support ssl", Code.NOT_CONFIGURED, "it offers no TLS, which the URL requires"),
    ("certificate", Code.NOT_CONFIGURED, "a TLS certificate was not accepted"),
    ("invalid ", Code.NOT_CONFIGURED, "an option of the URL has a value that is not valid"),
    ("bad value", Code.NOT_CONFIGURED, "an option of the URL has a value that is not valid"),
    ("too many c", Code.UNAVAILABLE, "it has no connection to spare"),
    ("connection slots", Code.UNAVAILABLE, "it has no connection to spare"),
    ("the database system is", Code.UNAVAILABLE, "it is starting or stopping"),
    ("resolve host", Code.UNAVAILABLE, "its host name is not known"),
    ("timeout", Code.UNAVAILABLE, "it did not answer in time"),
)


def malformed_url() -> ApmError:
    message = (
        f"{URL_VARIABLE} is not a PostgreSQL URL. Write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
        "and percent-encode any @, /, % or space in the password."
    )
    return ApmError(Code.NOT_CONFIGURED, message)


def connection_failure(error: Exception) -> ApmError:
    said = str(error).lower()
    known = ((code, cause) for words, code, cause in _CAUSES if words in said)
    code, cause = next(known, (Code.UNAVAILABLE, "nothing answers at its address"))
    remedy = "Try again shortly; if it lasts, check the server and" if code == Code.UNAVAILABLE else "Check"
    message = f"Can't connect to PostgreSQL: {cause}. Nothing was changed. {remedy} the service's {URL_VARIABLE}."
    return ApmError(code, message)


def connection_lost() -> ApmError:
    message = (
        "The connection to PostgreSQL was lost. A write may or may not have been saved: "
        "repeat it with the same request id, or check whether it took effect."
    )
    return ApmError(Code.UNAVAILABLE, message)


def busy() -> ApmError:
    return ApmError(Code.BUSY, "Others have kept the database busy for too long. Nothing was changed; try again.")


def statement_failure(error: psycopg.Error) -> ApmError:
    if isinstance(error, errors.LockNotAvailable | errors.DeadlockDetected | errors.QueryCanceled):
        return busy()
    said = error.diag.message_primary or type(error).__name__
    if isinstance(error, errors.InsufficientPrivilege):
        message = f"PostgreSQL refused: {said}. Let the service's user create its schema, or make it the owner."
        return ApmError(Code.NOT_CONFIGURED, message)
    message = f"PostgreSQL refused: {said}. Nothing was changed. The database's log says more."
    return ApmError(Code.WRITE_FAILED, message, sqlstate=error.sqlstate)
