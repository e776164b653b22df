version: 1
sub_clusters:
  - id: main
    labels: {gpu: exclusive}
    nodes:
      - {hosts: "n[0-99]"}
workload:
  - {names: [idler], user: ana, copies: 50}
