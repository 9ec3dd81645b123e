limits: { cpu: 100ms }
