# gpu, cpu or remote
ARG VARIANT=cpu

FROM vllm/vllm-openai:v0.36.0 AS gpu
FROM vllm/vllm-openai-cpu:v0.32.0 AS cpu
FROM python:3.12.16-slim-trixie AS remote


FROM remote AS build
WORKDIR /source
COPY requirements requirements
RUN pip install --no-cache-dir --require-hashes -r requirements/uv.txt
COPY . .
RUN uv build --wheel --require-hashes --build-constraints requirements/cpu.txt


# hadolint ignore=DL3006
FROM ${VARIANT}
ARG VARIANT

# Without --no-deps, the resolver could replace upstream's builds of PyTorch and NCCL.
ARG INSTALL="/build/uv pip install --break-system-packages --no-cache --no-deps --compile-bytecode"
RUN --mount=from=build,source=/usr/local/bin/uv,target=/build/uv \
    --mount=source=requirements,target=/build/requirements \
    ${INSTALL} --python "$(command -v python3)" \
        --require-hashes -r "/build/requirements/image-${VARIANT}.txt"
RUN --mount=from=build,source=/usr/local/bin/uv,target=/build/uv \
    --mount=from=build,source=/source/dist,target=/build/dist \
    ${INSTALL} --python "$(command -v python3)" /build/dist/*.whl \
    && python3 -c "import aspectstream.stream.worker, aspectstream.web.server" \
    && useradd --uid 10001 --user-group --no-log-init --home-dir /cache aspectstream \
    && install -d -o 10001 -g 0 -m 0770 /cache

# Hugging Face, vLLM, Triton, CUDA and merged adapters all keep their caches under HOME.
# PyTorch needs USER when the container is given a uid with no passwd entry.
ENV HOME=/cache \
    USER=aspectstream \
    ASPECTSTREAM_HTTP_HOST=0.0.0.0 \
    ASPECTSTREAM_HTTP_PORT=8377
USER 10001:10001
VOLUME /cache
WORKDIR /etc/aspectstream
EXPOSE 8377

HEALTHCHECK --interval=30s --timeout=10s --start-period=30m CMD ["python3", "-c", "\
import http.client, os, sys; \
worker = http.client.HTTPConnection('127.0.0.1', int(os.environ['ASPECTSTREAM_HTTP_PORT'])); \
worker.request('GET', '/health/ready'); \
sys.exit(worker.getresponse().status != 200)"]

ENTRYPOINT ["aspectstream"]
CMD ["run"]
