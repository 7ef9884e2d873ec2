FROM --platform=$BUILDPLATFORM golang:1.26 AS build
# The image pins its own toolchain otherwise, which may be older than go.mod asks for.
ENV GOTOOLCHAIN=auto CGO_ENABLED=0
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN --mount=type=cache,target=/root/.cache/go-build \
    GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -o /out/bin/ \
      -ldflags "-s -w -X github.com/belay-engine/belay/pkg/cli.release=$VERSION" ./cmd/... \
    && go run ./internal/cmd/notices $TARGETOS/$TARGETARCH >/out/NOTICES.txt \
    && mkdir /out/data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/bin/ /usr/local/bin/
COPY --from=build /out/NOTICES.txt /usr/share/doc/belay/
# A new volume takes its owner from this folder.
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
EXPOSE 5678
CMD ["belay", "serve", "--listen", "0.0.0.0:5678", "--data", "/data"]
