FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN rustup target add wasm32-unknown-unknown && make build-dist

FROM node:22-bookworm-slim
COPY scripts/deps.sh scripts/install-agents.sh /setup/scripts/
COPY tests/package.json /setup/tests/
RUN /setup/scripts/deps.sh postgres bubblewrap container \
    && /setup/scripts/install-agents.sh /usr/local \
    && rm -rf /setup /root/.npm /var/lib/apt/lists/* /var/lib/postgresql/* \
    && install -d -o node -g node -m 700 /data
COPY --from=build /source/target/dist/modelrunner /usr/local/bin/

USER 1000:1000
ENV HOME=/data MODELRUNNER_PORT=7420
WORKDIR /data
VOLUME /data
EXPOSE 7420
HEALTHCHECK --start-period=30s CMD ["sh", "-c", "curl -fsS --noproxy '*' http://127.0.0.1:$MODELRUNNER_PORT/ready"]
ENTRYPOINT ["tini", "--", "modelrunner"]
CMD ["serve", "--bind", "0.0.0.0"]
