# Tests a tag on released versions of Spin, then publishes the archives, the Spin application and the command's image.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        # The oldest that `hookspin up` takes, and one for each later form of database error.
        spin: [v3.4.0, v3.6.3, v4.0.2]
    steps:
      - uses: actions/checkout@v4
      - uses: fermyon/actions/spin/setup@v1
        with:
          version: ${{ matrix.spin }}
          github_token: ${{ github.token }}
      - run: scripts/test

  archive:
    needs: test
    strategy:
      matrix:
        # An older Linux, so that the command runs on older C libraries.
        system: [ubuntu-22.04, ubuntu-22.04-arm, macos-15]
    runs-on: ${{ matrix.system }}
    steps:
      - uses: actions/checkout@v4
      - name: Make the archive, and check that it is of the tag's version
        run: |
          archive=$(scripts/package)
          [[ $archive == */hookspin-"${GITHUB_REF_NAME#v}"-* ]]
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: dist/*.tar.gz

  publish:
    needs: archive
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
          path: dist
      - uses: fermyon/actions/spin/setup@v1
        with:
          version: v4.0.2
          github_token: ${{ github.token }}
      - name: Push the Spin application and the command's image
        run: |
          name=ghcr.io/${GITHUB_REPOSITORY,,} version=${GITHUB_REF_NAME#v}
          tar -xzf dist/*-linux-x86_64.tar.gz --strip-components=1
          spin registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          spin registry push "$name:$version"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker build -f examples/spinkube/Dockerfile -t "$name-cli:$version" .
          docker push "$name-cli:$version"
      - name: Publish the archives
        working-directory: dist
        run: |
          sha256sum -- *.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes -- *
