/* The image of a bare core. The board table gives the hil_flash_* and hil_ram_* symbols. */
ENTRY(hil_reset)

MEMORY {
    flash (rx) : ORIGIN = hil_flash_start, LENGTH = hil_flash_bytes
    ram (rw) : ORIGIN = hil_ram_start, LENGTH = hil_ram_bytes
}

SECTIONS {
    .text : {
        KEEP(*(.vectors))
        *(.literal .text .literal.* .text.* .irom.text.*)
    } > flash

    .constructors : {
        hil_constructors_start = .;
        KEEP(*(SORT(.init_array.*) .init_array .ctors))
        hil_constructors_end = .;
    } > flash

    .ARM.exidx : { *(.ARM.exidx*) } > flash

    /* The constants that a core's constants.ld does not keep in flash are copied to RAM. */
    .rodata : { INCLUDE constants.ld } > flash

    .data : {
        hil_data_start = .;
        *(.data.line)
        *(.data .data.* .sdata .sdata.*)
        *(.rodata .rodata.*)
        hil_data_end = .;
    } > ram AT > flash
    hil_data_image = LOADADDR(.data);

    .bss (NOLOAD) : {
        *(.sbss .sbss.* .bss .bss.* COMMON)
        hil_bss_end = .;
    } > ram

    /* The stack meter scans all of the stack for each batch, so it gets no more than it could need. */
    hil_stack_start = ORIGIN(ram) + LENGTH(ram);
    hil_stack_floor = MAX(ALIGN(hil_bss_end, 16), hil_stack_start - hil_stack_bytes);

    /DISCARD/ : { *(.eh_frame .eh_frame_hdr) }
}
