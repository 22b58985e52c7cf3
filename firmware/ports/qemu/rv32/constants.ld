*(.rodata .rodata.* .srodata .srodata.*)
