ARG BUILD_IMAGE=debian:12

FROM ${BUILD_IMAGE} AS build
WORKDIR /src
# The tools come first, so that a change to the sources reuses their layer.
COPY hack/setup hack/
COPY hack/lib hack/lib
RUN hack/setup build && apt-get install -y --no-install-recommends ca-certificates
COPY . .
RUN cmake -S . -B build -G Ninja -DCMAKE_BUILD_TYPE=Release \
 && cmake --build build -j "$(nproc)" --target claimkeeper \
 && strip build/claimkeeper \
 && hack/image-root build/claimkeeper /image

# `hack/image --binary` builds this stage alone.
FROM scratch
COPY --from=build /image /
LABEL org.opencontainers.image.title="claimkeeper" \
      org.opencontainers.image.description="Deletes the PersistentVolumeClaims that StatefulSets leave behind"
USER 65532:65532
ENTRYPOINT ["/usr/bin/claimkeeper"]
CMD ["sweep"]
