# One image for each server: docker build --build-arg SERVER=task .
FROM python:3.11-slim AS build
ARG SERVER
ENV UV_COMPILE_BYTECODE=1
WORKDIR /src
COPY . .
RUN sh deploy/install.sh "$SERVER" /opt/agentpm

FROM python:3.11-slim
RUN useradd --system --uid 10001 --create-home agentpm
COPY --from=build /opt/agentpm /opt/agentpm
ENV PATH=/opt/agentpm/bin:$PATH
USER 10001
ENTRYPOINT ["agentpm"]
