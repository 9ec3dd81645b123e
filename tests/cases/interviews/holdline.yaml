exports: [interview]
