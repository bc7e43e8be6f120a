# One entry for each owner. Prometheus reads this file again when it changes.
- targets: ["laptop-1.example:4318", "laptop-2.example:4318"]
  labels: { owner: web }
- targets: ["runner-1.example:4318"]
  labels: { owner: ci, always_on: "true" }
