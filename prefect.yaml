# Deployments for a work pool of your own, whose workers have somrbf installed. `somrbf serve` needs none
# of this. Copy the file to your project's folder, and there:
#
#   prefect work-pool create somrbf --type process
#   SOMRBF_PROJECT="$PWD" prefect deploy --all
#   prefect worker start --pool somrbf
name: somrbf

# The code is installed, so there is nothing to fetch.
pull: []

definitions:
  pool: &pool
    name: somrbf
    job_variables:
      env:
        # Where workers find somrbf.toml and the workspace, and where relative paths start.
        SOMRBF_PROJECT: "{{ $SOMRBF_PROJECT }}"
        DO_NOT_TRACK: "1"

deployments:
  - { name: pool, entrypoint: somrbf.flows.study.study, work_pool: *pool }
  - { name: pool, entrypoint: somrbf.flows.sweep.sweep, work_pool: *pool }
  - { name: pool, entrypoint: somrbf.flows.compare.compare, work_pool: *pool }
  - { name: pool, entrypoint: somrbf.flows.fit.fit, work_pool: *pool }
  - { name: pool, entrypoint: somrbf.flows.map.map, work_pool: *pool }
  - { name: pool, entrypoint: somrbf.flows.design.design, work_pool: *pool }
  - { name: pool, entrypoint: somrbf.flows.suggest.suggest, work_pool: *pool }
  - { name: pool, entrypoint: somrbf.flows.optimize.optimize, work_pool: *pool }
  - { name: pool, entrypoint: somrbf.flows.campaign.campaign, work_pool: *pool }
  - { name: pool, entrypoint: somrbf.flows.sensitivity.sensitivity, work_pool: *pool }
  - { name: pool, entrypoint: somrbf.flows.retrain.retrain, work_pool: *pool }
  - { name: pool, entrypoint: somrbf.flows.score.score, work_pool: *pool }
