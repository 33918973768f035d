# Makes a draft release from a tag such as v0.1.0. Checked with actionlint. It has not run on GitHub.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check that the tag is the version
        run: |
          version=$(sed -n 's/^ *VERSION //p' CMakeLists.txt)
          if [[ $GITHUB_REF_NAME != "v$version" ]]; then
            echo "::error::the tag is $GITHUB_REF_NAME, but CMakeLists.txt has the version $version"
            exit 1
          fi
          echo "VERSION=$version" >>"$GITHUB_ENV"

      # The upgrade brings the base image's libraries to the versions whose source the mirror has.
      - name: Build the release files
        run: |
          docker run --rm --volume="$PWD:/src" --workdir=/src \
            --env=SOURCE_DATE_EPOCH="$(git log -1 --format=%ct)" debian:12 bash -ec '
              apt-get -qq update
              apt-get -qq -y upgrade
              ./dev dist --sources'
          sudo chown -R "$USER:" build

      - uses: docker/setup-buildx-action@v3
      - name: Build the image
        run: |
          for architecture in amd64 arm64; do
            file=cgmeter-$VERSION-image-$architecture.tar
            docker buildx build --platform="linux/$architecture" --tag="cgmeter:$VERSION" \
              --output="type=docker,dest=build/dist/$file" .
            (cd build/dist && sha256sum "$file" >>SHA256SUMS)
          done

      # The repository's variable IMAGE is the image's name, with its registry.
      - name: Push the image
        if: vars.IMAGE != ''
        env:
          IMAGE: ${{ vars.IMAGE }}
          REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          docker login --username="$REGISTRY_USER" --password-stdin "${IMAGE%%/*}" <<<"$REGISTRY_PASSWORD"
          docker buildx build --platform=linux/amd64,linux/arm64 --tag="$IMAGE:$VERSION" --push .

      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes build/dist/*
