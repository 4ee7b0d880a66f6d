# For a Prefect server with workers, in place of `crimeforecast serve`:
#   prefect work-pool create crimeforecast --type process
#   prefect deploy --all --prefect-file deploy/prefect.yaml
#   DO_NOT_TRACK=1 prefect worker start --pool crimeforecast
# The worker needs crimeforecast installed, the paths below, and the secrets in its environment.
# The times here count, not those in the area's [schedule].
name: crimeforecast

pull:
  - prefect.deployments.steps.set_working_directory:
      directory: /var/lib/crimeforecast

deployments:
  - name: city
    entrypoint: crimeforecast.flows.nightly.nightly
    parameters: &area
      config: /etc/crimeforecast/city.toml
      out: /var/lib/crimeforecast/city
    schedules:
      - cron: "30 3 * * *"
        timezone: America/Chicago
    work_pool:
      name: crimeforecast

  - name: city
    entrypoint: crimeforecast.flows.annual.annual
    parameters: *area
    schedules:
      - cron: "0 5 15 1 *"
        timezone: America/Chicago
    work_pool:
      name: crimeforecast
