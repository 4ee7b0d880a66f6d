# From the repository's root: docker build -f deploy/Dockerfile -t crimeforecast .
FROM python:3.11-slim AS build
# Cubist is compiled where it has no wheel.
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev
RUN python -m venv /opt/crimeforecast
ENV PATH=/opt/crimeforecast/bin:$PATH PIP_NO_CACHE_DIR=1
COPY deploy/constraints.txt /tmp/
RUN pip install -c /tmp/constraints.txt --no-deps --index-url https://download.pytorch.org/whl/cpu torch
COPY . /src
RUN pip install -c /tmp/constraints.txt "/src[dask,postgresql]"

FROM python:3.11-slim
COPY --from=build /opt/crimeforecast /opt/crimeforecast
RUN useradd --uid 10001 --create-home --home-dir /data crimeforecast
ENV PATH=/opt/crimeforecast/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
VOLUME /data
ENTRYPOINT ["crimeforecast"]
CMD ["--help"]
