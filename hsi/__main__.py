from hsi.surface.cli import main

raise SystemExit(main())
