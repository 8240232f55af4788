#!/usr/bin/env bash
# Makes one environment per peer under benchmarks/peers/. H2O also needs Java.
set -euo pipefail
cd "$(dirname "$0")/.."

install() {
  python3 -m venv "peers/$1"
  "peers/$1/bin/pip" install -q psutil "${@:2}"
}

install autogluon "torch==2.13.0" "autogluon.tabular[lightgbm,catboost,fastai]==1.6.3" xgboost-cpu einops
install flaml "flaml==2.8.0" "catboost==1.2.10" lightgbm xgboost-cpu scikit-learn pandas
install h2o "h2o==3.46.0.12" pandas scikit-learn pyarrow polars
