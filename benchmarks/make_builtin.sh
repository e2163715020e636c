#!/usr/bin/env bash
# The recipe of the two built-in models. With no arguments, it only rebuilds their ready bundles.
# It needs the fonts and word lists that docs/synthetic.md names.
#
#   benchmarks/make_builtin.sh [SROIE_LINES SROIE_PAGES WORK_FOLDER]
set -euo pipefail
builtin=$(dirname "$0")/../edgeocr/builtin

if [ $# -gt 0 ]; then
    lines=$1 pages=$2 work=$3
    [ -d "$work/en" ] || edgeocr synth --out "$work/en" --count 200000
    [ -d "$work/vi" ] || edgeocr synth --out "$work/vi" --count 100000 --language vietnamese
    [ -d "$work/pages" ] || edgeocr synth --out "$work/pages" --count 300 --kind pages

    edgeocr train student --data "$lines/train" --val "$lines/val" \
        --synthetic "$work/en" --synthetic "$work/vi" --synthetic-share 0.6 --charset vietnamese \
        --option channels=16,48,64,96 --option hidden=192 \
        --epochs 22 --rate 0.004 --batch 64 --squeeze 0.8 --validations 6 \
        --out "$work/lines.safetensors" --resume
    edgeocr train unet --data "$pages/train" --synthetic "$work/pages" --synthetic-share 0.35 \
        --epochs 24 --rate 0.004 --validations 3 --out "$work/pages.safetensors" --resume
    cp "$work/lines.safetensors" "$work/pages.safetensors" "$builtin"
fi

# Calibrated on rendered samples, so that the wheel holds nothing of anyone's data.
edgeocr export builtin --target mobile-int8 --out "$builtin/lines"
edgeocr export builtin-pages --target mobile-int8 --out "$builtin/pages"
rm "$builtin"/*.report.*
