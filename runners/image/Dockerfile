# A worker for Dataflow or another Beam runner: Beam's boot program, and libtorch.
# reask itself is staged with each job, so the image changes only with these versions.
# "make images" builds it.
ARG BEAM_VERSION=2.79.0
FROM apache/beam_go_sdk:${BEAM_VERSION} AS beam

FROM mambaorg/micromamba:2 AS libtorch
ARG LIBTORCH_VERSION
ARG FLAVOUR=cpu
COPY install.sh /tmp/install.sh
RUN /tmp/install.sh "${FLAVOUR}" "${LIBTORCH_VERSION}" /opt/conda/envs/libtorch

# Its glibc must be at least as new as that of the machine that built reask.
FROM ubuntu:26.04
COPY --from=libtorch /opt/conda/envs/libtorch /opt/conda/envs/libtorch
COPY --from=beam /opt/apache/beam /opt/apache/beam
# Dataflow mounts the GPU's driver under /usr/local/nvidia.
ENV LD_LIBRARY_PATH=/opt/conda/envs/libtorch/torch:/usr/local/nvidia/lib64 \
    SSL_CERT_FILE=/opt/conda/envs/libtorch/ssl/cacert.pem \
    XDG_CACHE_HOME=/var/cache
ENTRYPOINT ["/opt/apache/beam/boot"]
