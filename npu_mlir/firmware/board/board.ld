/* One block of the board's memory holds everything, and QEMU loads it in place. */
MEMORY {
    boot : ORIGIN = __boot, LENGTH = 4K
    memory : ORIGIN = __origin, LENGTH = __size
}

SECTIONS {
    .boot : { KEEP(*(.boot)) } > boot
    .text : { *(.text .text.*) } > memory
    .rodata : { *(.rodata .rodata.* .srodata .srodata.*) } > memory
    .ARM.exidx : { *(.ARM.exidx*) } > memory

    /* QEMU is slow to write to a page that holds code. */
    .data : ALIGN(4K) { *(.data .data.* .sdata .sdata.*) } > memory
    .bss : ALIGN(4K) { *(.bss .bss.* .sbss .sbss.* COMMON) } > memory
    .stack (NOLOAD) : ALIGN(4K) {
        __stack_limit = .;
        . += 256K;
        __stack = .;
    } > memory
}
