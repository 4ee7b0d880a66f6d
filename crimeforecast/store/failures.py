"""Why a command failed, in words that are fit to store and to mail."""

import os
from concurrent.futures import BrokenExecutor
from urllib.parse import quote, quote_plus

from crimeforecast.config import Config
from crimeforecast.errors import CrimeForecastError
from crimeforecast.store import MACHINE_ERRORS, explain


def describe_failure(config: Config, error: BaseException) -> str:
    """A message for any error. Configured secrets are replaced, since an unforeseen error can quote one."""
    from crimeforecast.sources.census import KEY_VARIABLE

    if isinstance(error, CrimeForecastError):
        message = str(error)
    elif isinstance(error, MACHINE_ERRORS):
        message = explain(error, config.out)
    elif isinstance(error, BrokenExecutor):
        message = "A worker process was killed, most often for want of memory. Free some, and run again."
    else:
        message = f"{type(error).__name__}: {error}".removesuffix(": ")
    variables = [KEY_VARIABLE, *(source.token_env for source in config.sources)]
    variables += [config.email.secret_variable] if config.email else []
    secrets = {os.environ.get(variable, "").strip() for variable in variables if variable} - {""}
    for secret in sorted(secrets, key=len, reverse=True):
        for spelling in (secret, quote(secret), quote_plus(secret), repr(secret)[1:-1]):
            message = message.replace(spelling, "[secret]")
    return message
