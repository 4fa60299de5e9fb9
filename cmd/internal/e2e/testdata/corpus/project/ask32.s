# An i386 program that needs no 32-bit C library: it writes a question, reads the answer, and exits 0.
	.macro call32 number, first
	mov $\number, %eax
	mov $\first, %ebx
	mov $text, %ecx
	mov $6, %edx
	int $0x80
	.endm

	.globl _start
_start:	call32 4, 1
	call32 3, 0
	call32 1, 0

	.data
text:	.ascii "Name: "
