# Release 0.1.0, built from this repository's history, to run beside today's binary on one bucket.
export EVALVAULT_0_1_0="$RIGS/release/evalvault-0.1.0"
if [ ! -x "$EVALVAULT_0_1_0" ]; then
  mkdir -p "$RIGS/release/source"
  git archive 500d2f1 | tar -x -C "$RIGS/release/source"
  # Sharing the target folder and the settings of dependencies saves building most of them again. The release's own
  # packages have other dependencies than today's, so cargo keeps them apart, and its next command puts today's binary back.
  release_target="${CARGO_TARGET_DIR:-$PWD/target}"
  cargo build --quiet --locked --bin evalvault --manifest-path "$RIGS/release/source/Cargo.toml" --target-dir "$release_target" \
    --config='profile.dev.package."*".'{codegen-units=1,debug-assertions=false,overflow-checks=false}
  mv "$release_target/debug/evalvault" "$EVALVAULT_0_1_0"
  rm -rf "$RIGS/release/source"
fi
