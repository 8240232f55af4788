from autoens.cli import main

raise SystemExit(main())
