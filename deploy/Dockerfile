# One image runs every service, TorchServe and Ray. From the repository's root:
#   docker build -f deploy/Dockerfile --target cpu  -t likewise:0.2.0 .
#   docker build -f deploy/Dockerfile --target cuda -t likewise:0.2.0-cuda .
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS venv
ENV PATH=/opt/likewise/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
RUN python -m venv /opt/likewise
WORKDIR /source
COPY constraints.txt .

# PyTorch has a layer of its own, so that a change of the code does not download it again.
FROM venv AS build-cpu
ARG TORCH_CPU_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install -c constraints.txt --no-deps --index-url "$TORCH_CPU_INDEX" torch
COPY . .
RUN pip install -c constraints.txt '.[cluster,torchserve]'

# PyPI's PyTorch brings the CUDA libraries, and the node brings the driver: 580 or later.
FROM venv AS build-cuda
RUN pip install -c constraints.txt torch
COPY . .
RUN pip install -c constraints.txt '.[cluster,torchserve]'

FROM ${BASE} AS runtime
# Java is for TorchServe. tini reaps the processes that TorchServe and Ray leave behind.
# KubeRay starts Ray in a login shell, which forgets PATH; hence the link.
RUN apt-get update \
    && apt-get install -y --no-install-recommends openjdk-17-jre-headless tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --user-group --home-dir /data --no-create-home likewise \
    && install -d -o likewise -g likewise /data /models /blobs \
    && ln -s /opt/likewise/bin/ray /usr/local/bin/ray
ENV PATH=/opt/likewise/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    LIKEWISE_HOME=/data \
    LIKEWISE_HOST=0.0.0.0 \
    HF_HOME=/models \
    HF_HUB_DISABLE_TELEMETRY=1
USER 1000:1000
WORKDIR /data
EXPOSE 8420 8421
ENTRYPOINT ["tini", "--"]
CMD ["likewise", "serve"]

FROM runtime AS cuda
# GKE mounts the driver under /usr/local/nvidia. TorchServe counts GPUs with its nvidia-smi.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    PATH=$PATH:/usr/local/nvidia/bin
COPY --from=build-cuda /opt/likewise /opt/likewise

FROM runtime AS cpu
COPY --from=build-cpu /opt/likewise /opt/likewise
