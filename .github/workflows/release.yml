name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  HOMEPAGE: ${{ github.server_url }}/${{ github.repository }}
  MAINTAINER: >-
    ${{ github.actor }} <${{ github.actor_id }}+${{ github.actor }}@users.noreply.github.com>

jobs:
  ready:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: The tag is the version
        run: grep -Fx "__version__ = \"${GITHUB_REF_NAME#v}\"" src/fraise/_version.py
      - name: The variable IMAGE_REGISTRY is set
        env:
          REGISTRY: ${{ vars.IMAGE_REGISTRY }}
        run: test -n "$REGISTRY"

  test:
    needs: ready
    uses: ./.github/workflows/test.yml

  weekly:
    needs: ready
    uses: ./.github/workflows/weekly.yml

  build:
    needs: ready
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
    env:
      # uv's own Python asks for an older glibc than the runner's does.
      UV_MANAGED_PYTHON: "1"
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@v7
        with:
          python-version: "3.11"
          enable-cache: false
      - run: uv sync --locked --extra postgres
      - run: packaging/executable/build.sh
      - name: Build and try the Linux packages
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq postgresql rpm
          packaging/linux/stage.sh
          packaging/linux/package.sh deb
          packaging/linux/package.sh rpm
          packaging/smoke/install.sh deb
      - name: Build and try the wheel
        if: matrix.runner == 'ubuntu-24.04'
        run: |
          uv build
          packaging/smoke/install.sh wheel
      - name: Try the executable
        run: |
          packaging/checksums.sh
          packaging/smoke/install.sh executable
      - uses: actions/upload-artifact@v4
        with:
          name: dist-${{ matrix.runner }}
          path: dist/fraisedb*
          if-no-files-found: error

  image:
    needs: [test, weekly, build]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
      packages: write
      id-token: write
      attestations: write
    env:
      REGISTRY: ${{ vars.IMAGE_REGISTRY }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - name: Try the image with no network, which shows that the model is inside
        run: |
          docker buildx build --load --tag fraisedb .
          fraise() { docker run --rm --network none --volume trial:/data fraisedb "$@"; }
          fraise remember 'the parrot is turquoise'
          fraise recall 'what colour was that bird?' | grep turquoise
      - id: name
        run: echo "image=$REGISTRY/${GITHUB_REPOSITORY,,}" >> "$GITHUB_OUTPUT"
      - id: labels
        uses: docker/metadata-action@v5
        with:
          images: ${{ steps.name.outputs.image }}
          tags: type=pep440,pattern={{version}}
      - uses: docker/login-action@v3
        with:
          registry: ${{ env.REGISTRY }}
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - id: push
        uses: docker/build-push-action@v6
        with:
          context: .
          platforms: linux/amd64,linux/arm64
          push: true
          tags: ${{ steps.labels.outputs.tags }}
          labels: ${{ steps.labels.outputs.labels }}
      - uses: actions/attest-build-provenance@v3
        with:
          subject-name: ${{ steps.name.outputs.image }}
          subject-digest: ${{ steps.push.outputs.digest }}
          push-to-registry: true

  draft:
    needs: [test, weekly, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          pattern: dist-*
          path: dist
          merge-multiple: true
      - uses: sigstore/cosign-installer@v4.0.0
      - run: packaging/checksums.sh
      - name: Write the Homebrew formula
        run: >-
          python3 packaging/homebrew/formula.py "$HOMEPAGE" "${GITHUB_REF_NAME#v}"
          dist/checksums.txt > dist/fraisedb.rb
      - run: cosign sign-blob --yes --bundle dist/checksums.txt.sigstore.json dist/checksums.txt
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes dist/*
        env:
          GH_TOKEN: ${{ github.token }}
